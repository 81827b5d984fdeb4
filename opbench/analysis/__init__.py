"""Statistics and verdicts. Pure functions of reports and samples."""

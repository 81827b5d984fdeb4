"""The data of reports, comparisons, profiles and histories."""

"""A folder of nightly reports, as trends."""

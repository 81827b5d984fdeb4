"""A whole run: here or on a cluster, fresh or resumed."""

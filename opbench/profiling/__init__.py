"""`opbench profile`, on the controller's side. opbench/models is what its workers run."""

"""From what the probes found on two sides to the causes of a slowdown."""

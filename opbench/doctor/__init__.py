"""How noisy this machine is, and why. Nothing here changes a setting."""

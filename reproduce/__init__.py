"""Sets the figures that PyTorch's pull requests published beside ours. Not part of the package."""

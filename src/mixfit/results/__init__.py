"""What `fit` and `select` return, and their warnings."""

"""What can be said of a fitted model: how well it fits, and which of several is best."""

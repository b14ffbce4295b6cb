"""Small things that the whole package shares."""

"""Families of proportions: one by itself, or several that make a whole."""

"""Families of angles and of directions."""

"""Families of one real value."""

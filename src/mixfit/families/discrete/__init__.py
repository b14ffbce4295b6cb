"""Families of counts and of answers."""

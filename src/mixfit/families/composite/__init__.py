"""Families that are made of others."""

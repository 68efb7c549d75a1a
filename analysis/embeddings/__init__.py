"""Vectors for comments and words."""

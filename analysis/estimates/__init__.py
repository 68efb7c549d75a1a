"""Estimates about all comments from a labelled sample."""

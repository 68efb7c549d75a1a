"""Stacked text classifiers, and how good they are."""

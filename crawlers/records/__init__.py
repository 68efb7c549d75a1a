"""Defines the one shape of a comment and of a source: columns, values, dates and people."""

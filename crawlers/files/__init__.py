"""Finds, opens, recognises and reads the files that a source names."""

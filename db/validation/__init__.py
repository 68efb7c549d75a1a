"""Checks on new rows, and on each source as a whole."""

MAX_TEXT_CHARACTERS = 1_000_000

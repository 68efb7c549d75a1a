"""Turns a published comment into plain text and tokens."""

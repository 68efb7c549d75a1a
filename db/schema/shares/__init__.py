"""Shares of labels in any group of comments, with intervals. It is all SQL, so that SQL has it too.

`sums` adds up each group's comments and random labels, `estimates` turns those sums into shares,
and `functions` offers both to users. docs/shares.md gives the method.
"""

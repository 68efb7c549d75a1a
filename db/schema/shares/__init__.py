"""Shares of labels in any group of comments, with intervals. It is all SQL, so that SQL has it too.

`random_labels` says which labels count, `sums` adds up each group's comments and labels,
`estimates` turns those sums into shares, and `functions` offers them to users. docs/shares.md gives
the method.
"""

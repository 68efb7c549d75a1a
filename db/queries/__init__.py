"""What each stage reads and writes. Callers commit, so a batch and its progress go together."""

"""The queries of all stages. Callers commit, so a batch and its progress go together."""

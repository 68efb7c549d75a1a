"""From a published comment to plain text and tokens."""

"""What the report shows, each figure with its query."""

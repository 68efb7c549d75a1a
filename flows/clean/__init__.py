"""The clean stage turns valid raw rows into comments and threads."""

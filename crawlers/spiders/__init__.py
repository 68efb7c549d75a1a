"""A spider only says where the comments are and what they hold. `crawlers.web` does the rest."""

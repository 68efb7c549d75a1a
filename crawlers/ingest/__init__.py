"""Stores what files and crawls give, in the run's own process."""

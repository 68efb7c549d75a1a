"""Spiders and file readers, and the sink that stores what they find."""

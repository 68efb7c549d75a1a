"""Which stored comment a row is. docs/sources.md states the rule."""

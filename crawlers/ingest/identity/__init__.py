"""Decides which stored comment a row is. docs/sources.md states the rule.

A `Bearer` is a stored comment that has had a row's id, and a `Twin` is one with its content.
`matching.Matcher` lists the steps, and `likeness` compares two versions.
"""

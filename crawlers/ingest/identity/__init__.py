"""Decides which stored comment a row is. docs/sources.md states the rule.

An `IdHolder` is a stored comment that has had a row's id. A `ContentMatch` has the row's content.
`matching.Matcher` lists the steps, and `fingerprint` compares two versions.
"""

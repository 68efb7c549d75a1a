"""Batches: repeatable functions of a span of revisions and a model version.

They read from Postgres and return their results, and none imports Prefect, so any process can run
one. Only the run itself writes.
"""

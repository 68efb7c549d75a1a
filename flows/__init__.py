"""Prefect flows, one module a stage, and what they share."""

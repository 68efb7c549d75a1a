"""Reads WordPress through its REST API."""

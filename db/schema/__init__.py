"""The tables, views, functions and triggers, and the migrations that lead to them."""

"""The collect stage reads sites and files into raw rows."""

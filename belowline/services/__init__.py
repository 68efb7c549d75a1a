"""Services do what people ask of a project. Each takes a project and returns values."""

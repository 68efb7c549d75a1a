"""What people can do with a project. Each function takes a project and returns values."""

"""The kinds of features, each of which turns texts into a matrix."""

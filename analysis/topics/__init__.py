"""Topics as communities in a graph of words."""

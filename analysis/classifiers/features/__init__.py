"""Ways to turn texts into matrices."""

"""What the classify stage does for each classifier. `refreshing` has the order of it."""

"""What a sample of labelled comments says about all comments."""

"""The topics stage finds topics, and assigns them to comments."""

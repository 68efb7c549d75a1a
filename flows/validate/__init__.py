"""The validate stage rejects bad rows, and checks each source as a whole."""

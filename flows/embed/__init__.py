"""The embed stage updates Doc2Vec, and stores a vector for each comment."""

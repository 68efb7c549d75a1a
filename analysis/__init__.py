"""Text, embeddings and classifiers: texts and arrays in, results out."""

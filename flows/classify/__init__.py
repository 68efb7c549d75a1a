"""The classify stage keeps each classifier, its predictions and its metrics up to date."""

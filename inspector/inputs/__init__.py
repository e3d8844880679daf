"""What a model is run on: the user's inputs, or generated ones."""

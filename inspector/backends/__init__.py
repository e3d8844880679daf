"""All that can run a part of a model, and the one comparison of each with numpy."""

"""All that we know of each operator, apart from how to compute it."""

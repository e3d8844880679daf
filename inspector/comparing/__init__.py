"""Which node is wrong? Each one's own error, and the error that has built up by then."""

"""The passes that we step through."""

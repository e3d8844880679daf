"""Other people's passes, as passes of ours."""

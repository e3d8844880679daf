"""What each command does. `cli.py` parses the arguments."""

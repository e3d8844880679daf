"""What each command does. `parser.py` parses the arguments."""

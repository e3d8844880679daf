"""From the session that a user ships to the causes of its fault. docs/diagnose.md gives the method."""

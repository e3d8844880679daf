"""The `Operator` records. Every module here is imported when the first one is looked up."""

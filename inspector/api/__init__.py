"""The public functions and classes. Each class is a thin face over one `record`, which is not public."""

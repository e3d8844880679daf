"""Running graphs: the interpreter, control flow, the memory budget, and a cache of values."""

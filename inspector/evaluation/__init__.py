"""Running graphs: the interpreter, the values of a model along a trace, and its inputs."""

"""The Graphviz inside pygraphviz's wheel, in a helper process: it holds the GIL while it works."""

import pygraphviz


def answer(dot: str) -> bytes:
    return pygraphviz.AGraph(string=dot).draw(format="json0", prog="dot")

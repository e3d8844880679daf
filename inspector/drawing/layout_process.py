"""The Graphviz inside pygraphviz's wheel, run as a script: a line of DOT in, a line of SVG out, both as JSON.

It holds the GIL while it works and prints font warnings, so it is kept out of the user's process.
"""

import json
import sys

import pygraphviz

if __name__ == "__main__":
    for line in sys.stdin:
        graph = pygraphviz.AGraph(string=json.loads(line))
        graph.layout("dot")
        print(json.dumps(graph.draw(format="svg").decode()), flush=True)

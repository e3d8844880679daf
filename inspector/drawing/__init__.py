"""What is shown. A bounded view of a graph becomes a scene, Graphviz lays that out, and it is drawn as SVG."""

"""Pictures: a bounded view of a graph becomes DOT, and then SVG."""

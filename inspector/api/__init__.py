"""The public Graph, Trace, Step and Verdict: thin faces that join the layers below."""

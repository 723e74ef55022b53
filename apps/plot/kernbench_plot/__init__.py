"""The figures and the page of kernbench-plot."""

"""The figures and the page of kernbench-plot. They need nothing else of the package, so they run without it too."""

"""For plugin authors: a package to start from, and a conformance suite."""

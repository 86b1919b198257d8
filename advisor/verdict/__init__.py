"""What to recommend, and how good it really is."""

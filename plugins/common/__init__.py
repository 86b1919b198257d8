"""Code that several groups of built-in plugins share."""

"""A finished run: its model, its folder, and its use on new patients."""

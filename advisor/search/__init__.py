"""Validation of the settings that the screen kept."""

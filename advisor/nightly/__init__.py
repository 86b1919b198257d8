"""The nightly triage of a folder of specs."""

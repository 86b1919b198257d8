"""Every document that the advisor gives, as a typed model. `as_json()` is what `--json` prints."""

"""A team's server: submissions, a fair queue, reports, predictions and nightly triage, over HTTP."""

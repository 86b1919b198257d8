"""From a user's table to the typed rows, groups and outcomes that later stages use."""

"""What the torch families share."""

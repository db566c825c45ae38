"""What an apply will leave stale, from its plan alone. Pure."""

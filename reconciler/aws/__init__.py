"""Read-only access to AWS."""

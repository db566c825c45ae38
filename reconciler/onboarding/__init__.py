"""`init` drafts a configuration, and `doctor` tries all that one needs."""

"""Property tests try the same examples in every run, and are not timed."""

from hypothesis import settings

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

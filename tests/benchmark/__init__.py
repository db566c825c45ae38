"""`make bench`. The method is in docs/benchmark.md."""

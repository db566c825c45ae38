"""Pure checks: a state, its past and a view of EC2 go in, and findings come out."""

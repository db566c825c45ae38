"""The incidents, played on a simulated AWS account. Needs the `demo` extra."""

"""Incidents: when they open and resolve, and how each sink hears of it."""

"""The long-lived process: its schedule, its HTTP routes and its status page."""

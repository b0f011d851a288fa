"""Runs the harness against stand-ins with planted defects, to show that every check can fail."""

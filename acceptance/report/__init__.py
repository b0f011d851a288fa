"""Ways to show a finished report."""

"""Pure functions from evidence to a result."""

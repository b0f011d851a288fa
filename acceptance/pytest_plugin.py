"""The runs as pytest items."""

"""Finished menu frames as plain text, one file each."""

"""The shared plans. They are data, and hold for any target."""

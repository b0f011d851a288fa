"""Plays plans on a target, and records what happens. It judges nothing."""

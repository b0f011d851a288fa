"""Drives an agent over the Agent Client Protocol. docs/acp.md is its reference."""

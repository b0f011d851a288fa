"""Proves that deleting a session in an AI agent really deletes it, and nothing else."""

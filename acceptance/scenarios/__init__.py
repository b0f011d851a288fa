"""The stories, told once for any target. They act and record; only checks judge."""

"""The life of a run directory: find the target, play, judge, verify, clean up."""

"""The life of a run directory: create, play, pause, verify, clean up."""

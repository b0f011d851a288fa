"""What a run does in OpenClaw beyond the shared story. These act and record; `checks` judges."""

"""What a run does in OpenClaw beyond the shared story: a file for each case, with its plan and its rules."""

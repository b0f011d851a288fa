"""OpenClaw, through its gateway and its command line."""

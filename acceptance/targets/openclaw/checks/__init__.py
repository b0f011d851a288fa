"""The checks of OpenClaw's own cases, each beside the observations that it reads."""

"""Mind: the real client and service, or the bundled stand-ins, through the same code."""

"""The faults that only Mind can have: those of its saved requests, its protocol and its operator."""

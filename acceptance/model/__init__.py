"""The scripted model: a loopback server with one module for each wire format."""

"""Terminals, browsers, child processes and the proxy's process."""

"""The mitmproxy addon: records exchanges and injects faults."""

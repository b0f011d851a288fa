"""What every layer shares: operations, events, the history, the manifest, verdicts and errors."""

"""DSH (DeepSeek Harness): its real web host, a delete plugin, and a browser."""

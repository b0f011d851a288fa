"""What DSH and its delete plugin have to show beyond the shared scenario, each with its checks."""

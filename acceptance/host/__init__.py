"""What a product runs in: the sandbox, its processes, ptys, the browser and the proxy."""

"""How to start each product, talk to it and delete in it."""

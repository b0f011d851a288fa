"""What a target has to offer, and the drivers that targets are built on."""

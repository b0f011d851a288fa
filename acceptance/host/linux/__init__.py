"""What only Linux offers. It needs only the standard library, so that its helper processes start at once."""

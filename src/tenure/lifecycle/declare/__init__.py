"""What authors write: controllers, drivers and their options."""

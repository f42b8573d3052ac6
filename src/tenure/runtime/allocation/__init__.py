"""Numbers that objects draw from a shared pool."""

"""The commands that list what there is at the providers."""

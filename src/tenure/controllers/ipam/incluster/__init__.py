"""The in-cluster provider, whose only record of allocation is the IPAddress objects."""

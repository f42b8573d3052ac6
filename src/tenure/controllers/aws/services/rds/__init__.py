"""RDS instances and subnet groups."""

"""What is outside the management cluster's objects: upstream's managers, and the workload clusters."""

"""What the Cluster API controllers share: the Cluster, and what it means to be paused."""

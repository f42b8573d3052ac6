"""What the Cluster API controllers share: Cluster API's own kinds, and what it means to be paused."""

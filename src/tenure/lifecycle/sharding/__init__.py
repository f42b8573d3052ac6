"""What differs when a process is one shard of a ring, and so sees only some of the objects."""

"""Running controllers: queues, scheduling and metrics."""

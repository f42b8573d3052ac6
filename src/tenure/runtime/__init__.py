"""What runs controllers: informers and cache, work queue, events, logs and probes."""

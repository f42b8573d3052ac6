"""What runs controllers: informers and cache, work queue, events, logs and probes.

Nothing here knows of ledgers or drivers. An `informer` fills a `store`, and the `cache` holds one informer
for each kind. `interests` says which objects a change wakes, and the `queue` hands them to workers.
"""

"""One process that runs controllers: its flags, its cache and lease, its metrics, and its watch for stalls.

`manager.py` starts and stops it. Each controller then runs in `lifecycle/running`.
"""

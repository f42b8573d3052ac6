"""Load balancers with their listeners, rules and target groups.

`driver` reads and tags all four, and `actions` compares what listeners and rules share.
"""

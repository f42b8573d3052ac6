"""Stand-ins for providers that cannot run on a laptop, for `tenure dev`, the explorer and tests.

No controller needs them in production. Each folder says where to start.
"""

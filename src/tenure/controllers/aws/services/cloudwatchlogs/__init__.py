"""CloudWatch Logs.

`log_group` is its one kind.
"""

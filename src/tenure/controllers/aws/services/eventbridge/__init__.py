"""EventBridge.

`bus` and `rule` are its kinds.
"""

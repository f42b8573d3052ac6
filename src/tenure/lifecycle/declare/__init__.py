"""What authors write: controllers, drivers and their options.

These modules only declare, and their docstrings are the reference manual. `reconcile` and `external` act.
"""

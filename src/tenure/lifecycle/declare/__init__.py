"""What authors write: drivers, and the options of a controller.

These modules only declare, and their docstrings are the reference manual. `reconcile` and `external` act.
"""

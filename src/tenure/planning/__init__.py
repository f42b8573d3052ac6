"""`tenure plan`: the real reconciles, with their effects recorded instead of sent. Start at `planner.py`."""

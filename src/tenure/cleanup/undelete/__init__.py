"""Taking a deletion back. Kubernetes cannot, so a new object of the same name takes the old one's place.

`preview.py` finds out what can be saved and what stands in the way, and `steps.py` does it. `saved.py` is the
record with which a run that was interrupted goes on. Only the cluster is read and written, and the controller
need not be running.
"""

"""One reconcile of one object, living or deleting."""

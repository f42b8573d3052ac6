"""The life cycle of an object: from its first reconcile to the removal of its finalizer.

Read the folders from the top down. Each imports only those below it.

- `manager` turns changes into reconciles, and each result into the next wake-up.
- `recovery` cleans up after objects that went without a normal teardown.
- `reconcile` runs the author's function for a living object, and teardown for a deleting one.
- `external` decides what to do about an external resource, and calls its driver.
- `state` reads and writes the object, its ledger and its guards.
- `declare` is what authors write. `ledger` is what is stored. `allocation` hands out numbers.
"""

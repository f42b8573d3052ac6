"""The life cycle of an object: from its first reconcile to the removal of its finalizer.

Read the folders from the top down. Each imports only those below it.

- `running` turns changes into reconciles, and each result into the next wake-up.
- `recovery` cleans up after objects that went without a normal teardown.
- `reconcile` runs the author's function for a living object, and teardown for a deleting one.
- `external` decides what to do about an external resource, and calls its driver.
- `state` reads and writes the object, its ledger and its guards.
- `declare` is what authors write, and `ledger` is what is stored.

`decorator.py` is `@controller`, and `reconcile/context.py` is `ctx`. Other projects enter through two seams:
`state/mover.py` for a tool that moves objects between clusters, and `running/partition.py` for sharding.

Four rules decide what may be destroyed. docs/start/guarantees.md explains them.

1. Everything holds data until its author says otherwise: `external/warrants.py`, `state/ownership.py`.
2. The right to destroy comes from having made it: `ledger/states.py`, `external/holders.py`.
3. Only a delete that is aimed at the object is a wish to destroy: `reconcile/intent.py`.
4. The ledger is untrusted input: `ledger/annotation.py`, `reconcile/opening.py`, `state/users.py`.
"""

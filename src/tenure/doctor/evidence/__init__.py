"""Facts about objects and their controllers. Nothing here decides what a deletion waits for; `causes` does.

`statuses` and `events` tell what has been reported about an object, and `references` which objects it is tied
to. `liveness` finds the controller behind a finalizer, with the help of `finalizers`, `workloads` and
`rights`. `logs` reads what that controller has logged. Start at `statuses.py` or `liveness.py`.
"""

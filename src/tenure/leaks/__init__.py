"""Finding resources that have this installation's marker, and that no ledger names. Nothing here deletes.

`survey.py` has the drivers list them, with `handles.py` in place of an object. `verdicts.py` judges each by
the `records.py` of the cluster. `audit.py` does that from time to time in a running process, and
`tenure sweep` does it on request.
"""

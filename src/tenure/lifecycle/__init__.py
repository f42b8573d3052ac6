"""One pass over one object: context, children, guards, ledger, drivers and teardown."""

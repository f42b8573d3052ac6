"""The rules that say what an object waits for: other objects, or a root cause.

Start at `diagnosis.py`, which applies the rules and builds the graph of `graph.py`. Each finalizer goes to
one module: `builtin` for Kubernetes' own, `ledgers` for Tenure's, and `foreign` for all others. A new reason
why a running controller does not finish belongs in `suspects`. The other modules each cover one cause.
"""

"""Writing models for kinds that others define.

This is the work of `tenure models`. `schemas` gets a kind's schema from a file or a cluster, and `module`
writes Python source for it. `builtin` writes `tenure.kinds` in the same way.
"""

"""Unit tests of a controller's function, without a server and without its provider.

`running` has the real reconciles run on the planner's overlay. Under that overlay is `empty_server`, and
`stubs` answers in place of the drivers.
"""

from tenure.testing.unit.running import Reconciled, reconcile

__all__ = ["Reconciled", "reconcile"]

"""One object's reads and writes, and what its reconciles share.

A `Scope` (`scope.py`) lasts for one reconcile, a `Memory` (`memory.py`) for as long as the process knows the
object, and `Services` (`services.py`) for as long as the controller runs. `transaction.py` alone writes the
ledger. `guards.py` and `users.py` keep dependencies from going before their users.
"""

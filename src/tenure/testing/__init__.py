"""The pytest plugin: a real control plane, a namespace for each test, and ways to wait for a state.

`plugin` has the fixtures. `kube` is the client that tests use, and `background` runs controllers beside a
test. `unit` runs a controller without any server.
"""

from tenure.testing.waiting import eventually, eventually_async

__all__ = ["eventually", "eventually_async"]

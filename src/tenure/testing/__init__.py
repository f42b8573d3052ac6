"""The pytest plugin: a real control plane, a namespace for each test, and ways to wait for a state."""

from tenure.testing.waiting import eventually, eventually_async

__all__ = ["eventually", "eventually_async"]

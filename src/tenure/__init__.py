"""Kubernetes controllers for outside resources that neither leak nor get stuck deleting."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tenure.api import *  # noqa: F403
else:
    # Loaded on first use, so that the command line starts without the runtime.
    def __getattr__(name):
        import importlib

        api = importlib.import_module("tenure.api") if name == "__all__" or name[0] != "_" else None
        if api and (name == "__all__" or name in api.__all__):
            return getattr(api, name)
        raise AttributeError(f"module 'tenure' has no attribute {name!r}")

    def __dir__():
        return [*__getattr__("__all__"), *globals()]

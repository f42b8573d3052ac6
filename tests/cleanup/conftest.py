from tests.doctor.conftest import clinic, store

__all__ = ["clinic", "store"]

"""The tests that an address provider with an outside backend must pass."""

import pytest

pytest.register_assert_rewrite(f"{__name__}.suite", f"{__name__}.bench")

from tenure.testing.conformance.bench import Backend  # noqa: E402
from tenure.testing.conformance.suite import ProviderConformance  # noqa: E402
from tenure.testing.faults import Faults  # noqa: E402

__all__ = ["Backend", "Faults", "ProviderConformance"]

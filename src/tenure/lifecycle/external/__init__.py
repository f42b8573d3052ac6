"""External resources: pure functions decide, and a small loop acts."""

"""moto, behind a layer that makes it behave like AWS. For `tenure dev`, tests and benchmarks."""

"""moto, behind a layer that mends where it differs from AWS. For `tenure dev`, tests and benchmarks."""

"""The Bucket kind.

Start with `bucket`, the driver. `configurations` reads and writes each setting, and `comparison` decides
whether it differs from the spec in `generated`.
"""

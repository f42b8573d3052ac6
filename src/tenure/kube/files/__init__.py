"""Reading and writing YAML and JSON manifests.

Start with `manifests`. `yaml_reader` parses a file within limits, and `yaml_scalars` gives each unquoted
value the type that kubectl would.
"""

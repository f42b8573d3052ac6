"""Reading and writing YAML and JSON manifests."""

"""An installation, derived from what the controllers declare: as manifests, a chart or for clusterctl."""

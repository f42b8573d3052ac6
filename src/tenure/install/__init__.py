"""An installation, derived from what the controllers declare: as manifests, a chart or for clusterctl.

`objects` builds the Kubernetes objects, with the permissions from `rbac`. `chart` and `clusterctl` package
those same objects.
"""

"""Typed Kubernetes objects: models, kinds, versions, decoding and patches."""

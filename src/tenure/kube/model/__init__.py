"""Typed Kubernetes objects: models, kinds, versions, decoding and patches.

Start with `base`, the immutable model, and `resource`, which adds metadata and a kind. The other modules each
do one thing with such objects.
"""

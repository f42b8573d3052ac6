"""Kubernetes controllers that neither leak nor get stuck deleting."""

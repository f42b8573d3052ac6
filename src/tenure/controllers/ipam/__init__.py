"""Cluster API address providers."""

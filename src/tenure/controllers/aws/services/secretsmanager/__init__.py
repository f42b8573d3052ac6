"""Secrets Manager.

`secret` is its one kind.
"""

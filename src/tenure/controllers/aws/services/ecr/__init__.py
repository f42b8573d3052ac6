"""The container registry.

`repository` is its one kind.
"""

"""The in-cluster provider, whose only record of allocation is the IPAddress objects.

Start with `controllers`. `layout` says which addresses a pool has, and `usage` which of them are taken.
"""

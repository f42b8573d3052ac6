"""The EC2 kinds, one a file.

`driver` is their base: it finds, tags and deletes. Read it, and then the smallest kind, `egress_gateway`.
"""

"""The IAM kinds, one a file.

`driver` is their base, and `principal` has the policies of roles, users and groups.
"""

"""The kinds, their admission rules and their older version.

Nothing here calls OpenStack. Start with `cluster` and `machine`. `v1beta1` converts the older version.
"""

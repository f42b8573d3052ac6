"""KMS keys, aliases and grants.

Start with `key`. The other two have no tags, so only the ledger proves whose they are.
"""

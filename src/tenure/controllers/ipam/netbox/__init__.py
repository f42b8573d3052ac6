"""Addresses from NetBox prefixes and IP ranges.

Start with `controllers`, and then `driver`, which keeps one IP address object. `api` makes the requests.
"""

"""Addresses from an Infoblox grid.

Start with `controllers`, and then `driver`, which keeps an address on a host record. `wapi` makes the
requests, and `writers` keeps claims that share a record from undoing each other's changes.
"""

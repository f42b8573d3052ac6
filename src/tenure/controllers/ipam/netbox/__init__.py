"""Addresses from NetBox prefixes and IP ranges."""

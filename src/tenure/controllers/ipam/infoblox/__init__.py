"""Addresses from an Infoblox grid."""

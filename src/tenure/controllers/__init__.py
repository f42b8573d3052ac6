"""The bundled controllers. Each subpackage but `capi` is a TARGET of the command line.

They use only the public API, as any author's controller does. Read `ipam/netbox` first: it is the smallest
one with a driver.
"""

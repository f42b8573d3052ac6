"""OpenStackServers: a server with its ports, trunks and volumes.

Start with `controller`, and then `boot`, which asks for each resource in order. `takeover` finds what
upstream's controller built.
"""

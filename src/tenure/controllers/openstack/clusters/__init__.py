"""OpenStackClusters: the networks, the API's address and the bastion.

Start with `controller`, which runs `networking`, `endpoint` and `bastion` in that order. `takeover` finds
what upstream's controller built.
"""

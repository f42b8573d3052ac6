"""OpenStackFloatingIPPools, and the IPAddresses that they give to claims.

Start with `controller`. `stock` allocates the floating IPs, `loans` records which claim has which, and
`claims` writes the IPAddresses.
"""

"""OpenStackFloatingIPPools, and the IPAddresses that they give to claims."""

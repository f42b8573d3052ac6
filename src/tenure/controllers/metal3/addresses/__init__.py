"""Metal3's address manager: IPPools, for IPClaims and for Cluster API's IPAddressClaims.

Start with `claims`, which serves both kinds of claim from the `tables` of one allocator. `pools` lists a
pool's addresses, and `leftovers` releases those whose claim has gone.
"""

"""One driver for each kind of OpenStack resource that a cluster owns.

Start with `marked`, the base of all of them, and then `network`. `parts` is the base for the resources of
servers and pools, whose names need not be unique.
"""

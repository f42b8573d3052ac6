"""Stand-ins for `tenure dev metal3` and for tests: `hosts` for baremetal-operator, and `cluster_api`.

They are controllers, and run in the same process. No hardware is involved, and no image is fetched.
"""

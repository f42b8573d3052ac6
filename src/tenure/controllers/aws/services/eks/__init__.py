"""Who may enter an EKS cluster, and which roles its pods get.

`access_entry` and `pod_identity` are built on `driver`. The cluster itself is not served.
"""

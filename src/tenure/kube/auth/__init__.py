"""Logging in to the API server: kubeconfigs, credentials and TLS.

`access` finds the server and the login, in a `kubeconfig` or in the pod. `credentials` renews the login when
it expires.
"""

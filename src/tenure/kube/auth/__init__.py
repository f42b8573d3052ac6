"""Logging in to the API server: kubeconfigs, credentials and TLS."""

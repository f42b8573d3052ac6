"""Typed requests to the API server."""

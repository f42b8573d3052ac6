"""HTTP connections to the API server."""

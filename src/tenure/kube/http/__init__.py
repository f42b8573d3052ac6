"""HTTP connections, to the API server and to providers."""

"""The API server: credentials, transport, client, object models and CRD generation."""

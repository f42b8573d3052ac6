"""OpenAPI schemas and CRDs, derived from models."""

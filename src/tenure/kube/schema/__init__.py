"""OpenAPI schemas and CRDs, derived from models.

`structural` turns a model into a schema, and `crd` puts that in a CustomResourceDefinition. `check` tests a
value against a schema.
"""

"""The API server: credentials, transport, client, object models and CRD generation.

Nothing here knows of controllers. Read `model/` first, and then `client/`, which sends its requests through
`http/` with a login from `auth/`.
"""

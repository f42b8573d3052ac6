"""Defaults and validation, for webhooks and for `tenure validate`.

`rules` has the decorators that authors use. `offline` applies the rules to manifests without a cluster, and
`tenure.webhooks` applies them for the API server.
"""

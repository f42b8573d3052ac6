"""Defaults and validation, for webhooks and for `tenure validate`."""

"""Admission and conversion webhooks: their answers, their server, their registration and certificates."""

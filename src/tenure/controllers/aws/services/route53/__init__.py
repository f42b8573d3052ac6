"""Route 53 zones, records and health checks.

No create here takes tags. `driver` puts the marker into the caller reference of a zone or a health check.
"""

"""From a Secret to requests. Only `session` imports the SDK."""

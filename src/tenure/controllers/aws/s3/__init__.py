"""The Bucket kind."""

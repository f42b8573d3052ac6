"""SNS topics and subscriptions.

Both are a map of attributes, which `attributes` compares and sends.
"""

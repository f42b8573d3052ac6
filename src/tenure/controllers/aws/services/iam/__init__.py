"""IAM roles and policies.

`role` and `policy` each have a model and a driver, which is built on `driver`.
"""

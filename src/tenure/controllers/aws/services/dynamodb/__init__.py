"""DynamoDB tables.

`table` is the driver and `model` the object. `updates` orders the changes, and `backups` keeps a copy before
a delete.
"""

"""The controllers of templates, claims and data.

`claims` gives a claim an index and a Metal3Data. `controller` then obtains that object's addresses and
writes its Secrets. `templates` lists the indexes in use.
"""

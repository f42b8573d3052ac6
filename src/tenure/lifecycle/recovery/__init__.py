"""Cleaning up after objects that went without a normal teardown.

`unreleased.py` writes tombstones for those that were moved or forced away, `vanished.py` tears down those
that went despite their finalizer, and `orphans.py` sees to the children that they leave.
"""

"""Numbers that objects draw from a shared pool.

`pools` has the `Allocation` index that authors declare. `intervals` keeps the taken numbers without listing
them.
"""

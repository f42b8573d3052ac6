"""Everything that Tenure stores: ledgers, markers and tombstones. See docs/reference/stored-formats.md.

Start with `states.py`, which names the states of a slot, and `format.py`, which has the ledger around them.
`annotation.py` alone reads and writes the ledger's text, and `legacy.py` alone knows of older formats.
`custody.py` decides whose ledger it is when an object has been copied, restored or moved.
`instructions.py` reads the annotations that people set.
"""

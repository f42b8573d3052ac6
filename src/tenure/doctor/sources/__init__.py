"""Where the doctor reads from: a cluster (`live`, `probing`) or saved objects (`dump`).

Start at `source.py`, the interface that the rest of the doctor uses. A source reads each thing once, and
records what it could not read, so that an unreadable object is never taken for an absent one. Objects have no
models here: `kinds` knows which kinds exist, and `fields` reads fields of any shape.
"""

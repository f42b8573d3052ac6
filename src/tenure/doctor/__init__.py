"""Explains why an object is not gone or not ready: `tenure why`, `tenure stuck` and `tenure check-move`.

It changes nothing in the cluster. `sources` reads a cluster or a dump, `evidence` gathers facts from that,
`causes` follows what each object waits for, and `reports` turns the result into answers. Start at
`causes/diagnosis.py`. The commands that remove things are in `tenure.cleanup`.
"""

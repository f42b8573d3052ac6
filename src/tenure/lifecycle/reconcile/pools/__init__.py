"""`ctx.allocate` is in `allocating.py`. `lock.py` keeps two instances from allocating from one pool."""

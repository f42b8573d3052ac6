"""One object's reads and writes, and what its reconciles share."""

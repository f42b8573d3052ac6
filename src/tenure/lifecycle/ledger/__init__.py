"""Everything that is stored: ledgers, markers and tombstones."""

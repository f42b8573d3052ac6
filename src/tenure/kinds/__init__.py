"""Models of the common built-in kinds, in a module for each API group. `make kinds` writes the modules."""

"""Writing models for kinds that others define."""

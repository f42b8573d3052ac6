"""Running one plan, or the clean run that comes before all plans."""

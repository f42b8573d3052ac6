"""What one plan runs in: the controller under test, its provider, and what is still wanted of both."""

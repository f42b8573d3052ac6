"""What an exploration found: as data, as JUnit XML and as a page."""

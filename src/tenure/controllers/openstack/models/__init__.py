"""The kinds, their admission rules and their older version."""

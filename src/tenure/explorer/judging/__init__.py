"""Verdicts on what anyone outside the controller can see."""

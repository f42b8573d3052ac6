"""What `tenure explore` needs besides the explorer.

`scenarios` turns its arguments into scenarios, and `progress` shows how far they have come.
"""

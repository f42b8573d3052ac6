"""One module for each command: its flags, and what it prints.

`cli/app.py` registers them. A command imports the code that does its work only when it runs, so that
`--help` is instant.
"""

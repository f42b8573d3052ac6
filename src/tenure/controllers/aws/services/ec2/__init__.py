"""The EC2 kinds, one a file."""

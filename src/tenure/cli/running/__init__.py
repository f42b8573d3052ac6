"""What `tenure run` and `tenure dev` do once their flags have been read.

`process` starts and stops the controllers. `sandbox` does so on a local control plane, and `board` draws
its tables.
"""

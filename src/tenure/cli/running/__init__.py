"""What `tenure run` and `tenure dev` do once their flags have been read.

`process` starts and stops the controllers of `tenure run`. For `tenure dev`, `sandbox` keeps a local control
plane, and a `session` runs one version of the `program` on it. `worker` is the process for such a session,
which ends when `sources` change. `board` draws the tables, and `debugging` makes breakpoints usable.
"""

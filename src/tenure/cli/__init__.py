"""The command line. A command imports what it needs only when it runs, so that `--help` is instant.

`app` registers the commands in `commands/`. `options` has the flags that several of them take, and
`target_flags` reads those that a target declares.
"""

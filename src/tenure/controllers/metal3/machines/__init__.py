"""The Metal3Machine controller. A machine takes one host, provisions it once, and gives it back.

The host is a stateful external resource: `driver` finds, claims, updates and releases it, and `changes` has
the patches. Start with `controller`. `holding` decides which host is the machine's, and `choosing` picks a
free one.
"""

"""The controller that behaves as ACK's runtime does, for every kind.

`reconciler` is the controller's function. It reads ACK's annotations with `adoption`, and shows the outcome
with `conditions`. `exports` is the controller of FieldExports.
"""

"""What ACK's objects have in common: their fields, annotations and tags.

Nothing here calls AWS. Start with `objects`, the base of every kind. `shapes` translates between ACK's
field names and the SDK's, and `catalog` lists the kinds of each service.
"""

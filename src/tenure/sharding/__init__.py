"""Running as one shard of a ring, which sees only the objects that the sharder has assigned to it.

Start with `partition`, which plugs the rest into the life cycle. `drains` gives up objects on request,
`disappearances` tells a reassigned object from a deleted one, `children` finds children that have another
label than their owner, and `guards` lifts guards that all shards share. `ring` says what can be sharded.
`selection` is for processes that divide the objects by label instead.
"""

"""Metal3's kinds, their rules and their older version.

Start with `machines` and `hosts`. `clusters`, `remediations` and `pools` have the other served kinds, and
`kinds` has those of the data controllers. `groups` has the kinds of Cluster API that make machines.
"""

"""Metal3's kinds, their rules and their older version.

Start with `kinds`. `foreign` has the kinds of other projects that rendering reads.
"""

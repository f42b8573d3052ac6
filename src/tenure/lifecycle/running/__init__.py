"""Running one controller: from a change to a reconcile, and from its result to the next wake-up.

Start with `runner.py`. `schedule.py` has every rule about timers, `listings.py` checks many
settled objects at once, and `ledger_watch.py` notices a ledger that
someone has dropped or set back.
"""

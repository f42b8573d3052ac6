"""The tables at the end."""

from benchmarks.rig import print_table
from benchmarks.soak.verdict import Memory


def report(churns, fleets, storm, shortest_lead):
    """Prints the figures, and returns all that is wrong."""
    memories = {
        fleet: max((Memory.of(replica.sizes) for replica in fleet.replicas), key=lambda each: each.seconds)
        for fleet in fleets
    }
    tables = (
        [_counts(churn.workload.name, churn.tally) for churn in churns],
        [_memory(fleet, memory, churns) for fleet, memory in memories.items()],
        [
            *_faults(storm, ""),
            *(row for churn in churns for row in _faults(churn.people, f"{churn.workload.name}: ")),
        ],
    )
    for rows in filter(None, tables):
        print()
        print_table(rows)
    wrong = [f"{churn.workload.name}: {fault}" for churn in churns for fault in churn.tally.faults()]
    for fleet, memory in memories.items():
        wrong += [f"{fleet.target}: {fault}" for fault in memory.faults(shortest_lead)]
        wrong += [f"{fleet.target}: there is a traceback in {log}" for log in fleet.tracebacks()]
    return wrong


def _faults(source, prefix):
    times = sorted(source.times.items())
    return [{"Fault": prefix + name, "Times": n, "Met": source.struck[name]} for name, n in times]


def _counts(name, tally):
    return {
        "Workload": name,
        "Lives": len(tally.lives),
        "Objects": tally.objects,
        "Longest life": f"{max((seconds for _, seconds in tally.lives), default=0):.0f} s",
        "Censuses": tally.censuses,
        "Leaks": len(tally.leaks),
        "Duplicates": len(tally.duplicates),
        "Watched": tally.watched,
        "Destroyed": len(tally.destroyed),
        "Stuck": len(tally.stuck),
    }


def _memory(fleet, memory, churns):
    lives = (life for churn in churns if churn.workload.target == fleet.target for life in churn.tally.lives)
    return {
        "Target": fleet.target,
        "Processes": len(fleet.replicas),
        "Leases lost": fleet.leases_lost(),
        "Longest lead": f"{memory.seconds:.0f} s",
        "Lives in it": sum(memory.began <= ended <= memory.ended for ended, _ in lives),
        "MiB by third": ", ".join(f"{size / 2**20:.1f}" for size in memory.thirds),
        "Growth": f"{memory.growth:+.1%}" if memory.thirds else "",
    }

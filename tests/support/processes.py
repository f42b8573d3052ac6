"""Telling whether processes are still there."""

import psutil


def descendants(pid):
    return psutil.Process(pid).children(recursive=True)


def survivors(processes):
    """Those that still run. A zombie does not: in a container, nothing may be reaping orphans."""
    alive = []
    for process in processes:
        try:
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                alive.append(process)
        except psutil.NoSuchProcess:
            pass
    return alive

"""The switches that make a service wait or fail. Like `serve`, this runs in the lab's own environment.

A switch is a file. If it has a text, it applies only to resources whose name contains that.
"""

import time
from pathlib import Path

FOLDER = Path.cwd() / "switches"


def is_on(name, subject=""):
    try:
        return (FOLDER / name).read_text() in subject
    except FileNotFoundError:
        return False


def hold(name, subject=""):
    while is_on(name, subject):
        time.sleep(0.05)


def fail(name, subject=""):
    if is_on(name, subject):
        raise RuntimeError(f"switch {name} is on")


def obey(action, subject):
    hold(f"hold-{action}", subject)
    fail(f"fail-{action}", subject)

import json
import subprocess
import sys

PROGRAM = r"""
import logging, sys
from tenure.runtime.logs import configure_logs, log

def connect(password):
    raise OSError("refused \x1b[2J")

configure_logs("info", sys.argv[1])
log.debug("hidden")
log.info("two\nlines \x1b[2J \ud800", object=object)
try:
    connect("hunter" + "2")
except OSError as error:
    log.error("failed", exc_info=error)
library = logging.getLogger("sdk")
library.setLevel(logging.DEBUG)
library.debug("Authorization: %s", "hunter" + "2")
library.warning("slow by %d%%", 5)
"""


def logged(format):
    result = subprocess.run([sys.executable, "-c", PROGRAM, format], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "hunter2" not in result.stderr
    assert "\x1b" not in result.stderr
    return result.stderr


def test_without_a_terminal_every_line_is_json_a_librarys_too():
    entries = [json.loads(line) for line in logged("auto").splitlines()]
    assert [(entry["level"], entry["message"]) for entry in entries] == [
        ("info", "two\nlines \x1b[2J \ud800"),
        ("error", "failed"),
        ("warning", "slow by 5%"),
    ]
    assert "OSError: refused" in entries[1]["exception"]


def test_text_spells_out_control_characters_and_keeps_tracebacks_readable():
    text = logged("text")
    assert r"two\nlines \x1b[2J \ud800" in text
    assert "\nOSError: refused \\x1b[2J\n" in text

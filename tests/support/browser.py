"""Headless Chromium, driven over its debugging pipe. It can resolve no name, so it stays off the network."""

import base64
import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess

import pytest

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--no-first-run",
    *(f"--disable-{what}" for what in ("gpu", "quic", "sync", "background-networking", "component-update")),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]


class Tab:
    def __init__(self, pipe):
        self.events = []
        self._pipe, self._unread, self._numbers, self._session = pipe, b"", itertools.count(1), {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Network", "Log":
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        number = next(self._numbers)
        self._pipe.sendall(
            json.dumps({"id": number, "method": method, "params": params, **self._session}).encode() + b"\0"
        )
        reply = self._until(lambda message: message.get("id") == number)
        assert "error" not in reply, reply
        return reply["result"]

    def open(self, path, width=1200, height=900):
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call("Page.navigate", url=path.as_uri())
        while self.evaluate("location.protocol + document.readyState") != "file:complete":
            self._until(lambda message: "method" in message)

    def evaluate(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression):
        """The expression's value for each element `e` that the selector matches."""
        return self.evaluate(f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def _until(self, wanted):
        while True:
            while b"\0" not in self._unread:
                chunk = self._pipe.recv(1 << 16)
                assert chunk, "Chromium has ended"
                self._unread += chunk
            text, _, self._unread = self._unread.partition(b"\0")
            self.events.append(message := json.loads(text))
            if wanted(message):
                return message


@contextlib.contextmanager
def chromium(profile):
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    ours, theirs = socket.socketpair()
    ours.settimeout(120)
    # It reads commands from descriptor 3 and answers on 4.
    command = [
        "sh",
        "-c",
        'exec "$@" 3<&0 4>&0 </dev/null',
        "sh",
        program,
        f"--user-data-dir={profile}",
        *FLAGS,
    ]
    with ours, subprocess.Popen(command, stdin=theirs, process_group=0) as process:
        theirs.close()
        try:
            yield Tab(ours)
        finally:
            os.killpg(process.pid, signal.SIGKILL)

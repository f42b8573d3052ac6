"""An empty account on the AWS simulator for each plan.

moto's state is global, so each account is a process. Later plans reuse it.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.util
import json
import os
import sys
import urllib.request
from collections.abc import Iterator
from typing import Any

from tenure.explorer.scenario import CloningProvider
from tenure.kube.errors import TenureError
from tenure.local.services import local_service, reserved_port

_idle: list[Account] = []
_running = contextlib.ExitStack()
atexit.register(_running.close)
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Account:
    def __init__(self) -> None:
        if not all(map(importlib.util.find_spec, ("moto", "flask"))):
            raise TenureError("the AWS simulator needs moto; run: pip install 'tenure[aws-local]'")
        command = [sys.executable, "-m", f"{__package__}.aws_server"]
        service = local_service("moto", lambda port: [*command, str(port)], reserved_port())
        self.url = _running.enter_context(service)

    def ask(self, action: str) -> Any:
        with _direct.open(f"{self.url}/-/{action}", data=b"", timeout=60) as reply:
            return json.load(reply)


@contextlib.contextmanager
def empty_account() -> Iterator[Account]:
    try:
        account = _idle.pop()
    except IndexError:
        account = Account()
    account.ask("reset")
    yield account
    _idle.append(account)


def provider_of(account: Account) -> CloningProvider:
    # Nothing of the user's own AWS set-up may reach the controller: a profile can name an endpoint too.
    env: dict[str, str | None] = {name: None for name in os.environ if name.startswith("AWS_")}
    env |= dict.fromkeys(["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"], os.devnull)
    env |= dict.fromkeys(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"], "simulated")
    env |= dict.fromkeys(["AWS_REGION", "AWS_DEFAULT_REGION"], "us-west-2")
    env |= {"AWS_ENDPOINT_URL": "$provider", "AWS_EC2_METADATA_DISABLED": "true"}
    return CloningProvider(
        url=account.url,
        resources=lambda: account.ask("inventory"),
        clone=lambda id: account.ask(f"clone?id={id}"),
        env=env,
    )


@contextlib.contextmanager
def aws_account(namespace: str) -> Iterator[CloningProvider]:
    """A scenario's `provider`: simulated AWS, which a Command finds through its AWS_ variables."""
    with empty_account() as account:
        yield provider_of(account)

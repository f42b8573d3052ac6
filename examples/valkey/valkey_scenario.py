"""A user on a real Valkey that has a stranger's user too. It is made, given more access, and deleted."""

import contextlib
from pathlib import Path

import valkey
from valkey_server import running, secret

from tenure.explorer import Apply, Change, Controllers, Provider, Scenario, Wait

SERVER = """
apiVersion: valkey.example.com/v1
kind: ValkeyServer
metadata: {name: $namespace}
spec: {login: {namespace: $namespace, name: valkey-admin}}
"""
USER = """
apiVersion: valkey.example.com/v1
kind: ValkeyUser
metadata: {name: shop}
spec: {server: $namespace}
"""


@contextlib.contextmanager
def server(namespace):
    with running() as url, valkey.from_url(url) as db:
        db.acl_setuser("stranger", enabled=True, passwords=["+theirs"])
        yield Provider(resources=lambda: {u.split()[1]: u for u in db.acl_list()}, variables={"url": url})


scenario = Scenario(
    subject=Controllers(Path(__file__).with_name("valkey_operator.py")),
    provider=server,
    steps=[
        Apply(secret("$url")),
        Apply(SERVER),
        Apply(USER),
        Wait("ValkeyUser", "shop"),
        Change("ValkeyUser", "shop", {"spec": {"access": "write"}}),
        Wait("ValkeyUser", "shop"),
    ],
)

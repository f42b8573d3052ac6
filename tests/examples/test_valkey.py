"""examples/valkey, on a real Valkey."""

from pathlib import Path

import pytest
import valkey
from valkey_scenario import scenario
from valkey_server import running, secret

from tenure import Secret, from_json
from tenure.testing import eventually
from tests.support.objects import condition, wait_for_reason, wait_until_gone

pytestmark = pytest.mark.tools

OPERATOR = Path(__file__).parents[2] / "examples/valkey/valkey_operator.py"


class Tenant:
    def __init__(self, kube):
        self.kube, self.username = kube, f"{kube.namespace}.shop"

    def _apply(self, kind, name, **spec):
        head = {"apiVersion": "valkey.example.com/v1", "kind": kind}
        self.kube.apply(head | {"metadata": {"name": name}, "spec": spec})

    def server(self, url, name="a", **login):
        login |= {"namespace": "default", "name": f"{self.kube.namespace}-{name}"}
        self.kube.apply(secret(url, login["name"]), namespace="default")
        self._apply("ValkeyServer", login["name"], login=login)

    def user(self, server="a", **spec):
        self._apply("ValkeyUser", "shop", server=f"{self.kube.namespace}-{server}", **spec)

    def says(self, reason):
        return wait_for_reason(self.kube, "ValkeyUser", "shop", reason)

    def delete(self):
        self.kube.delete("ValkeyUser", "shop")
        wait_until_gone(self.kube, "ValkeyUser")

    def login(self):
        return from_json(self.kube.get(Secret, "shop-valkey"), Secret)

    def may(self, url, *command, password=None):
        login = {
            "username": self.login().text("username"),
            "password": password or self.login().text("password"),
        }
        try:
            with valkey.Valkey(**valkey.connection.parse_url(url) | login) as db:
                db.execute_command(*command or ["PING"])
        except (valkey.AuthenticationError, valkey.exceptions.NoPermissionError):
            return False
        return True


@pytest.fixture
def tenant(kube, run_controllers):
    run_controllers(OPERATOR, time_scale=0.02)
    yield Tenant(kube)
    for server in kube.list("ValkeyServer"):
        kube.delete("ValkeyServer", server["metadata"]["name"])


@pytest.fixture
def url():
    with running() as url:
        yield url


def acl(url):
    with valkey.from_url(url) as db:
        return {line.split()[1]: line for line in db.acl_list()}


def test_user_reaches_only_its_own_keys_is_repaired_and_goes_with_its_object(tenant, url):
    own = f"{tenant.kube.namespace}:key"
    tenant.server(url), tenant.user()
    ready = tenant.says("Ready")
    assert [condition(ready, step)["status"] for step in ("SecretReady", "UserReady")] == ["True", "True"]
    assert tenant.may(url, "GET", own) and not tenant.may(url, "SET", own, 1)

    valkey.from_url(url).execute_command("ACL SETUSER", tenant.username, "~*", "+@all")
    tenant.user(access="write")
    eventually(lambda: not tenant.may(url, "GET", "other:key"))
    assert tenant.may(url, "SET", own, 1)
    assert not any(tenant.may(url, *command) for command in (["FLUSHALL"], ["SCAN", 0], ["ACL", "LIST"]))

    tenant.delete()
    assert list(acl(url)) == ["default"] and tenant.kube.list(Secret) == []


def test_user_that_a_person_made_is_neither_changed_nor_deleted(tenant, url):
    valkey.from_url(url).acl_setuser(tenant.username, enabled=True, passwords=["+theirs"])
    before = acl(url)
    tenant.server(url), tenant.user()
    assert condition(tenant.says("AlreadyExists"), "UserReady")["reason"] == "AlreadyExists"
    tenant.delete()
    assert acl(url) == before


def test_server_serves_only_its_allowed_namespaces(tenant, url):
    tenant.server(url, allowedNamespaces=["other"]), tenant.user()
    tenant.says("NotAllowed")
    assert list(acl(url)) == ["default"]


def test_password_rotates_unaided_and_the_one_before_works_until_the_next_rotation(tenant, url):
    tenant.server(url), tenant.user()
    tenant.says("Ready")
    seen = {tenant.login().text("password")}
    [first] = seen
    tenant.user(rotateSeconds=1)
    # The edit explains one rotation at most.
    eventually(lambda: seen.add(tenant.login().text("password")) or len(seen) >= 3)
    tenant.user()
    eventually(lambda: tenant.says("Ready")["status"]["observedGeneration"] == 3)
    now, before = map(tenant.login().text, ("password", "previous"))
    assert now != before
    assert [tenant.may(url, password=each) for each in (now, before, first)] == [True, True, False]


def test_users_come_back_when_the_server_restarts_without_them(tenant):
    with running() as url:
        tenant.server(url), tenant.user()
        tenant.says("Ready")
        before = acl(url)
    with running(url):
        eventually(lambda: acl(url) == before)
        assert tenant.may(url)


def test_user_moves_to_another_server(tenant, url):
    with running() as second:
        tenant.server(url), tenant.server(second, "b"), tenant.user()
        tenant.says("Ready")
        tenant.user("b")
        eventually(lambda: tenant.username not in acl(url))
        assert tenant.may(second)
        tenant.delete()
        assert list(acl(second)) == ["default"]


def test_explorer_finds_no_violation(explore):
    assert explore(scenario, sample=6, seed=1).plans == 6

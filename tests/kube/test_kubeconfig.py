"""Finding and reading kubeconfigs. Logging in with them is in test_credentials.py."""

import os

import pytest

from tenure.kube.client.connect import connect, find_access
from tenure.kube.errors import TenureError
from tests.support.kubeconfigs import write_kubeconfig

SERVER = {"server": "https://127.0.0.1:1"}
EXEC = {"command": "x", "apiVersion": "client.authentication.k8s.io/v1"}


def named(path, host, **details):
    return write_kubeconfig(path, cluster={"server": f"https://{host}.invalid"}, **details)


def test_the_order_is_flag_then_variable_then_pod_then_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(named(tmp_path / "variable", "variable")))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    monkeypatch.setattr("tenure.kube.client.connect.SERVICE_ACCOUNT", tmp_path)
    (tmp_path / "token").write_text("t")
    home = named(tmp_path / ".kube/config", "home")

    assert find_access(named(tmp_path / "flag", "flag")).server == "https://flag.invalid"
    assert find_access().server == "https://variable.invalid"
    monkeypatch.delenv("KUBECONFIG")
    assert find_access().server == "https://[::1]:443"
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST")
    assert find_access().server == "https://home.invalid"
    home.unlink()
    with pytest.raises(TenureError, match="no cluster is configured: pass --kubeconfig"):
        find_access()


def test_in_a_list_the_first_file_to_set_something_wins_it_whole(tmp_path, monkeypatch):
    files = [
        named(tmp_path / "one/config", "one", name="b", current=False, user={"tokenFile": "token"}),
        tmp_path / "absent",
        "",
        named(tmp_path / "two/config", "two", name="b", user={"token": "t"}, namespace="theirs"),
        named(tmp_path / "three/config", "three", name="c", namespace="third"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    access = find_access()
    assert (access.server, access.namespace) == ("https://one.invalid", "default")
    assert (access.token, access.token_file) == ("", tmp_path / "one/token")
    assert find_access(context="c").namespace == "third"

    files[-1].write_text("clusters: [")
    with pytest.raises(TenureError, match="three/config:1: not valid YAML"):
        find_access()


def test_an_unknown_context_is_answered_with_the_known_ones(tmp_path):
    with pytest.raises(TenureError, match=r'there is no context "prod"; its contexts are: c$'):
        find_access(named(tmp_path / "config", "a"), "prod")


@pytest.mark.parametrize(
    ("cluster", "user", "message"),
    [
        ({}, {}, "server must be an http:// or https:// URL"),
        ({"server": "https://me:hunter2@127.0.0.1"}, {}, "server must hold no login"),
        ({"server": "http://a.invalid"}, {"token": "hunter2"}, "in clear text"),
        (SERVER | {"proxy-url": "socks4://me:hunter2@127.0.0.1"}, {}, "proxy-url must be an http://"),
        (SERVER | {"certificate-authority-data": "hunter2!"}, {}, "authority-data is not base64"),
        (SERVER | {"certificate-authority-data": "aHVudGVyMg=="}, {}, "is not a PEM certificate"),
        (SERVER | {"certificate-authority": "absent.crt"}, {}, "absent.crt: No such file"),
        (SERVER | {"certificate-authority": "a", "insecure-skip-tls-verify": True}, {}, "not both"),
        (SERVER, {"token": ["hunter2"]}, "Expected `str`, got `array` - at `token`"),
        (SERVER, {"token": "hunter2\r\nX: y"}, "holds a line break"),
        (SERVER, {"tokenFile": "hunter2\nhunter2"}, "cannot read the token file"),
        (SERVER, {"tokenFile": "hunter2\0"}, "cannot read the token file"),
        (SERVER, {"client-key-data": "aHVudGVyMg=="}, "must be set together"),
        (SERVER, {"client-key-data": "aGk=", "client-certificate-data": "aGk="}, "not a matching"),
        (SERVER, {"auth-provider": {"name": "oidc"}}, "use your provider's exec plugin"),
        (SERVER, {"auth-provider": {"name": "gcp", "config": {"id-token": "hunter2"}}}, "only oidc with"),
        (SERVER, {"exec": EXEC | {"apiVersion": "v1alpha1"}}, "exec.apiVersion must be"),
        (SERVER, {"as-groups": ["admins"]}, 'need a user name under "as"'),
    ],
)
async def test_a_fault_names_the_file_and_the_cause_but_no_credential(tmp_path, cluster, user, message):
    file = write_kubeconfig(tmp_path / "config", cluster=cluster, user=user)
    with pytest.raises(TenureError) as raised:
        await connect(file)
    assert message in str(raised.value)
    assert str(file) in str(raised.value)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "config is empty"),
        ("contexts: [{name: a}]", "no current-context is set; its contexts are: a"),
        ("hunter2", "this is not a kubeconfig"),
        ("kind: Secret", "this is not a kubeconfig"),
        ("users: [{name: a}, {name: a}]", 'user "a": is defined twice'),
        ("users: []\n---\nusers: []", "config:3: a second document starts here"),
        ("current-context: a\ncontexts: [{name: a, context: {cluster: b}}]", 'there is no cluster "b"'),
    ],
)
def test_a_file_that_is_no_usable_kubeconfig_is_explained(tmp_path, text, message):
    (tmp_path / "config").write_text(text)
    with pytest.raises(TenureError, match=message):
        find_access(tmp_path / "config")

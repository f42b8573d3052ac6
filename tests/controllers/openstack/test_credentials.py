"""A tenant's clouds.yaml, and what a login made from it trusts and sends."""

import base64
import dataclasses
import random
import ssl

import pytest
from aiohttp import web

from tenure import TenureError
from tenure.controllers.openstack.cloud.credentials import MAX_BYTES, read_credentials
from tenure.controllers.openstack.cloud.session import Session
from tenure.kube.auth.certificates import Authority
from tenure.testing.faults import Faults

CLEAN = """clouds:
  lab:
    region_name: One
    auth:
      auth_url: https://127.0.0.1:5000/v3
      username: ann
      password: 01234567
      project_name: 1e3
"""


def read(text, region="", authority=None):
    return read_credentials(text if isinstance(text, bytes) else text.encode(), "lab", region, authority)


def test_values_stay_as_they_were_typed_and_domains_default():
    assert dict(read(CLEAN).auth) == {
        "username": "ann",
        "password": "01234567",
        "project_name": "1e3",
        "user_domain_id": "default",
        "project_domain_id": "default",
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        f"---\n# From the dashboard\n---\n{CLEAN}---\n",
        CLEAN.replace("/v3", "/"),
        CLEAN.replace("project_name", "tenant-name"),
        CLEAN.replace("region_name: One", "regions: [{name: One}, Two]"),
        CLEAN + "    interface: PublicURL\n    identity_api_version: 3\n",
        CLEAN + "    auth_type: v3password\n    verify: Yes\n",
        CLEAN + "    cacert: /etc/ca.pem\n",
        CLEAN + "  other: {cacert: /etc/ca.pem}\ncache: {class: x}\n",
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text):
    assert read(text) == read(CLEAN)


@pytest.mark.parametrize("blank", [b"", b"\n", b"\xef\xbb\xbf \r\n"])
def test_a_blank_authority_is_none(blank):
    assert read(CLEAN, authority=blank) == read(CLEAN)


def test_a_default_domain_counts_inside_auth_and_beside_it():
    for indent in (4, 6):
        login = dict(read(CLEAN + " " * indent + "default_domain: d1\n").auth)
        assert (login["user_domain_id"], login["project_domain_id"]) == ("d1", "d1")


def test_an_application_credential_is_used_whatever_auth_type_says():
    keys = "application_credential_id: a\n      application_credential_secret: b"
    text = CLEAN.replace("password: 01234567", keys) + "    auth_type: password\n"
    assert read(text).method == "applicationcredential"


def test_logins_differ_by_region_and_authority():
    assert len({read(CLEAN), read(CLEAN, region="Two"), read(CLEAN, authority=b"pem")}) == 3


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        (base64.b64encode(CLEAN.encode()), "base64-encoded twice"),
        (f"{CLEAN}---\n{CLEAN}", "more than one cloud named lab"),
        ("clouds: {lab: {profile: ours}}", "auth is missing"),
        (CLEAN + "    verify: /etc/ca.pem\n", "verify must be true or false"),
        (CLEAN + "    key: /etc/key.pem\n", "sets key, which is not supported"),
        (CLEAN + "    auth_type: v3oidcaccesstoken\n", "auth_type must be"),
        (CLEAN.replace("https", "file"), "must be an http or https URL"),
        (CLEAN.replace("project_name", "system_scope"), "lacks auth.project_name or auth.project_id"),
        (CLEAN.replace("01234567", "[01234567]"), "password must be text"),
        (CLEAN + "#" * MAX_BYTES, "larger than 256 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_file_is_refused_with_the_cause_and_without_its_values(text, saying):
    with pytest.raises(TenureError, match=saying) as refusal:
        read(text)
    assert "01234567" not in str(refusal.value) and "/etc" not in str(refusal.value)


def test_a_damaged_file_is_read_or_refused_and_never_quoted():
    refused = 0
    for seed in range(500):
        chance, text = random.Random(seed), list(CLEAN)
        for _ in range(3):
            text[chance.randrange(len(text))] = chance.choice(":[]{}\n\t\"'&*!- ")
        try:
            read("".join(text))
        except TenureError as error:
            refused += 1
            assert "01234567" not in str(error)
    assert 0 < refused < 500


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
def test_a_login_trusts_only_its_own_authority_and_sends_nothing_of_this_process(tmp_path, monkeypatch):
    authority, seen = Authority(), []
    (tmp_path / "pair.pem").write_bytes(b"".join(authority.issue("keystone", hosts=["127.0.0.1"])))
    (tmp_path / "ca.pem").write_bytes(authority.certificate)
    (tmp_path / "netrc").write_text("default login operator password own-secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("OS_PASSWORD", "own-secret")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pair.pem")

    async def keystone(request):
        seen.append((request.headers.get("Authorization"), "own-secret" in await request.text()))
        return web.json_response({"error": {"message": "an internal page"}}, status=503)

    def failure(**changes):
        with pytest.raises(TenureError) as raised:
            Session(dataclasses.replace(read(CLEAN.replace("5000", str(port))), **changes)).log_in()
        return str(raised.value)

    with Faults().serve(keystone, tls) as port:
        assert "certificate of Keystone is not trusted" in failure(authority=Authority("other").certificate)
        assert failure(authority=authority.certificate) == "cannot log in: Keystone answered 503"
        assert failure(verify=False) == "cannot log in: Keystone answered 503"
        assert "is not trusted" in failure()
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert failure() == "cannot log in: Keystone answered 503"
    assert seen == [(None, False)] * 3

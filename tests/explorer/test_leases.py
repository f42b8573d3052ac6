import json
import ssl
import urllib.request

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.explorer.faults.leases import in_namespace

PROTOBUF = "application/vnd.kubernetes.protobuf"


@pytest.mark.parametrize("form", ["application/json", PROTOBUF])
def test_api_server_accepts_a_lease_that_was_moved(control_plane, namespace, form):
    def create(where, body, sent, wanted, query=""):
        url = f"{control_plane.server}/apis/coordination.k8s.io/v1/namespaces/{where}/leases{query}"
        headers = {"Authorization": f"Bearer {control_plane.token}", "Content-Type": sent, "Accept": wanted}
        tls = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=control_plane.ca_file))
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), tls)
        with opener.open(urllib.request.Request(url, body, headers)) as reply:
            return reply.read()

    lease = {"metadata": {"name": "leader"}, "spec": {"holderIdentity": "x" * 300}}
    body = create("default", json.dumps(lease).encode(), "application/json", form, "?dryRun=All")
    moved = json.loads(create(namespace, in_namespace(body, namespace), form, "application/json"))
    assert (moved["metadata"]["namespace"], moved["spec"]) == (namespace, lease["spec"])


@given(st.binary(max_size=40))
def test_a_body_that_is_no_object_is_passed_on(junk):
    assert in_namespace(b"?" + junk, "plan") == b"?" + junk
    assert in_namespace(b"k8s\0" + junk, "plan").startswith(b"k8s\0")

"""OpenStackServers on real Nova, Cinder, Glance and Neutron."""

import base64
import json
import logging

import pytest

from tenure import is_marker
from tenure.testing.faults import Faults
from tests.support.objects import condition, event_notes, finalizers, wait_for_event
from tests.support.openstack.clusters import secret, soon
from tests.support.openstack.machines import (
    IDENTITY,
    SERVER,
    USER_DATA,
    bootstrap,
    in_state,
    make_network,
)

ROOT = {"rootVolume": {"sizeGiB": 1}}
DATA = {"userDataRef": {"name": "bootstrap"}}


@pytest.fixture
def start(start):
    """A volume that Nova deletes is believed gone only once the window of its create has passed."""
    return lambda: start(time_scale=0.1)


def plain(tags):
    return sorted(tag for tag in tags if not is_marker(tag))


def creates(project):
    return [path for method, path in project.writes() if method == "POST"]


def test_every_field_reaches_the_cloud_and_teardown_names_each_part_that_it_waits_for(
    lab, kube, servers, project, network, start
):
    other = make_network(project, "10.8.0.0/24")
    group = project.create("server_groups", name="apart", policies=["soft-anti-affinity"])
    firewalls = [project.create("security_groups", name="open") for _ in range(2)]
    project.create("keypairs", name="key")
    stranger = project.create(
        "volumes", name="full-scratch", description="Additional block device for full", size=1
    )
    before = project.everything().keys()
    first = {"network": {"id": network["id"]}, "tags": ["a", "own"], "trunk": True}
    first["allowedAddressPairs"] = [{"ipAddress": "10.7.0.99"}]
    second = {"nameSuffix": "storage", "enablePortSecurity": False, "description": "for disks"}
    second["fixedIPs"] = [{"subnet": {"filter": {"cidr": "10.8.0.0/24"}}, "ipAddress": "10.8.0.44"}]
    start()
    servers.create(
        "full",
        network,
        ports=[first, second],
        tags=["a"],
        sshKeyName="key",
        configDrive=True,
        availabilityZone="az2",
        securityGroups=[{"filter": {"name": "open"}}],
        serverGroup={"filter": {"name": "apart"}},
        serverMetadata=[{"key": "role", "value": "db"}],
        schedulerHintAdditionalProperties=[{"name": "rack", "value": {"type": "Number", "number": 0}}],
        rootVolume={"sizeGiB": 2, "availabilityZone": {"from": "Machine"}},
        additionalBlockDevices=[{"name": "etcd", "sizeGiB": 1, "storage": {"type": "Volume"}}],
        **DATA,
    )
    status = servers.ready("full")["status"]
    server, trunk = project.one("servers"), project.one("trunks")
    ports = [project.one("ports", name=name) for name in ("full-0", "full-storage")]
    root, etcd = (project.one("volumes", name=f"full-{name}") for name in ("root", "etcd"))
    assert (status["instanceID"], status["ready"], status["instanceState"]) == (server["id"], True, "ACTIVE")
    assert status["resources"]["ports"] == [{"id": port["id"]} for port in ports]
    assert [each["address"] for each in status["addresses"]][1:] == ["10.8.0.44", "full"]
    assert (server["key_name"], server["metadata"], server["config_drive"]) == ("key", {"role": "db"}, "True")
    assert (server["OS-EXT-AZ:availability_zone"], plain(server["tags"])) == ("az2", ["a"])
    assert project.list("server_groups")[0]["members"] == [server["id"]]
    assert status["resolved"]["serverGroupID"] == group["id"]
    sent = lab.admin.call("GET", "servers", f"/{server['id']}")["server"]["OS-EXT-SRV-ATTR:user_data"]
    assert base64.b64decode(sent).decode() == USER_DATA
    assert (plain(ports[0]["tags"]), plain(trunk["tags"])) == (["a", "own"], ["a", "own"])
    assert sorted(ports[0]["security_groups"]) == sorted(each["id"] for each in firewalls)
    assert (ports[0]["allowed_address_pairs"][0]["ip_address"], trunk["port_id"]) == (
        "10.7.0.99",
        ports[0]["id"],
    )
    assert (ports[1]["network_id"], ports[1]["port_security_enabled"]) == (other["id"], False)
    assert [(each["size"], each["availability_zone"]) for each in (root, etcd)] == [(2, "az2"), (1, "az1")]

    subport = project.create("ports", network_id=other["id"])
    vlan = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 7}
    project.call("PUT", "trunks", f"/{trunk['id']}/add_subports", {"sub_ports": [vlan]})
    snapshot = project.create("snapshots", volume_id=etcd["id"], force=True)
    soon(lambda: project.list("snapshots")[0]["status"] == "available")
    with lab.switch("fail-volume-delete", "full-root"):
        with lab.switch("hold-server-delete", "full"):
            servers.delete("full")
            servers.says("Busy", server["id"], name="full")
        servers.says("InUse", etcd["id"], snapshot["id"], name="full")
        project.delete("snapshots", snapshot["id"])
        servers.says("InstanceDeleteFailed", root["id"], "error_deleting", name="full")
    assert len(project.own("trunks")) == 1
    lab.admin.act("volumes", root["id"], "os-reset_status", {"status": "error"})
    servers.gone("full")
    wait_for_event(kube, "full", subport["id"])
    assert project.everything().keys() == before | {f"ports/{subport['id']}"}
    assert f"volumes/{stranger['id']}" in before


def test_a_server_in_trouble_is_reported_and_never_replaced(lab, kube, servers, project, network, start):
    image = project.upload_image("retired")
    running = start()
    servers.create("one", network, image={"filter": {"name": "retired"}}, **DATA)
    id = servers.ready("one")["status"]["instanceID"]
    project.delete("images", image["id"])
    kube.delete("Secret", "bootstrap")
    made = creates(project)

    def looks_again(reason, *texts):
        servers.annotate({"look": f"{reason}{len(project.requests())}"}, "one")
        return servers.says(reason, *texts, name="one", type="InstanceReady")

    lab.admin.act("servers", id, "os-resetState", {"state": "error"})
    assert not looks_again("InstanceStateError", id)["status"].get("ready")
    lab.admin.act("servers", id, "os-resetState", {"state": "active"})
    servers.ready("one")
    project.act("servers", id, "os-stop")
    in_state(project, "servers", "one", "SHUTOFF")
    assert condition(looks_again("InstanceNotReady", "SHUTOFF"), "InstanceReady")["status"] == "Unknown"
    project.act("servers", id, "os-start")
    servers.ready("one")

    kube.apply(secret(lab.project().clouds_yaml()))
    assert looks_again("OpenStackError", "put the earlier credentials back")["status"]["ready"]
    kube.apply(secret(project.clouds_yaml()))
    servers.ready("one")

    project.delete("servers", id)
    soon(lambda: not project.own("servers"))
    assert not looks_again("InstanceNotFound", id)["status"].get("ready")
    running.stop()
    kube.patch(SERVER, "one", {"status": None}, status=True)
    project.delete("ports", project.one("ports", name="one-0")["id"])
    start()
    servers.says("InstanceNotFound", id, name="one")
    servers.remove("one")
    assert creates(project) == made


def test_a_404_from_a_proxy_is_not_absence(lab, kube, servers, project, network, start):
    front = Faults()
    with front.relay(lab.urls["compute"]) as port:
        kube.apply(secret(project.clouds_yaml(region=lab.region(compute=f"http://127.0.0.1:{port}"))))
        start()
        servers.create("one", network)
        servers.ready("one")
        fault = front.answer(404, "Not Found")
        servers.delete("one")
        servers.says("InstanceDeleteFailed", name="one")
        assert (
            fault.struck and project.one("ports", name="one-0")["device_id"] == project.one("servers")["id"]
        )
        fault.lift()
        servers.gone("one")
    assert project.own("servers") == project.own("ports", name="one-0") == []


def test_a_server_that_cannot_boot_says_why_reuses_its_parts_and_stays_deletable(
    lab, kube, servers, project, network, start, caplog
):
    caplog.set_level(logging.DEBUG, "keystoneauth")
    for _ in range(2):
        project.upload_image("twin")
    kube.apply(bootstrap("keyless", other=USER_DATA), bootstrap("huge", value=USER_DATA * 2000))
    before = project.everything().keys()
    cases = {
        "key": ({"sshKeyName": "none", **ROOT, **DATA}, "InstanceCreateFailed", "key_name"),
        "host": ({"flavor": "too-big", "trunk": True, **DATA}, "InstanceStateError", "No valid host"),
        "twin": ({"image": {"filter": {"name": "twin"}}}, "DependencyFailed", "matches 2 images"),
        "image": ({"image": {"filter": {"name": "lost"}}}, "DependencyFailed", "(lost) matches none"),
        "flavor": ({"flavor": "lost"}, "DependencyFailed", "no flavor named lost"),
        "orc": ({"image": {"imageRef": {"name": "later"}}}, "InstanceNotReady", "Image"),
        "port": ({"ports": [{"network": {"id": network["subnet"]}}]}, "PortCreateFailed", "NetworkNotFound"),
        "data": ({"userDataRef": {"name": "lost"}}, "WaitingForBootstrapData", "lost does not exist"),
        "keyless": ({"userDataRef": {"name": "keyless"}}, "WaitingForBootstrapData", "no key `value`"),
        "huge": ({"userDataRef": {"name": "huge"}}, "InvalidSpec", "Nova takes 65535"),
        "bad-disk": (ROOT, "InstanceCreateFailed", "is error"),
    }
    start()
    with lab.switch("fail-volume-create", "bad-disk"):
        for name, (spec, _, _) in cases.items():
            servers.create(name, network, **spec)
        shown = {name: servers.says(*said, name=name) for name, (_, *said) in cases.items()}
    assert [name for name, obj in shown.items() if obj["status"].get("instanceState")] == ["host"]
    soon(lambda: creates(project).count("/v2.1/servers") > 3)
    assert project.one("ports", name="key-0") and project.one("volumes", name="key-root")
    for name in cases:
        servers.delete(name)
    for name in cases:
        servers.gone(name)

    lab.admin.call("PUT", "compute_quotas", f"/{project.id}", {"quota_set": {"instances": 0}})
    servers.create("quota", network, **DATA)
    shown["quota"] = servers.says("InstanceCreateFailed", "Quota exceeded", name="quota")
    servers.remove("quota")
    assert project.everything().keys() == before
    said = json.dumps([shown, [event_notes(kube, name) for name in shown]]) + caplog.text
    assert not any(
        text in said for text in ("abcdef.0123", base64.b64encode(USER_DATA.encode()).decode()[:40])
    )


def test_an_orc_image_is_waited_for_and_a_server_in_build_is_deleted(
    lab, kube, servers, project, network, start
):
    def image_says(type, status, reason, **more):
        said = {
            "type": type,
            "status": status,
            "reason": reason,
            "message": "from ORC",
            "observedGeneration": 1,
        }
        conditions = [said | {"lastTransitionTime": "2026-01-01T00:00:00Z"}]
        kube.patch("Image", "node", {"status": {"conditions": conditions, **more}}, status=True)

    spec = {"cloudCredentialsRef": {"secretName": "openstack", "cloudName": "lab"}}
    spec |= {"managementPolicy": "unmanaged", "import": {"id": lab.image["id"]}}
    kube.create(
        {
            "apiVersion": "openstack.k-orc.cloud/v1alpha1",
            "kind": "Image",
            "metadata": {"name": "node"},
            "spec": spec,
        }
    )
    start()
    servers.create("slow", network, image={"imageRef": {"name": "node"}})
    servers.says("InstanceNotReady", "to be available", name="slow")
    image_says("Progressing", "False", "UnrecoverableError")
    assert not finalizers(servers.says("DependencyFailed", "from ORC", name="slow"))[1:]
    with lab.switch("hold-server-create", "slow"):
        image_says("Available", "True", "Success", id=lab.image["id"])
        id = servers.says("InstanceNotReady", "BUILD", name="slow")["status"]["instanceID"]
        servers.delete("slow")
        soon(lambda: ("DELETE", f"/v2.1/servers/{id}") in project.writes())
    servers.gone("slow")
    assert project.own("servers") == project.own("ports", name="slow-0") == []


def test_a_failed_delete_is_repeated(lab, servers, project, network, start):
    start()
    servers.create("failing", network, identityRef=IDENTITY)
    servers.ready("failing")
    with lab.switch("fail-server-delete", "failing"):
        servers.delete("failing")
        stuck = servers.says("InstanceDeleteFailed", "RuntimeError", name="failing")  # All that Nova tells.
        assert "instanceState" not in stuck["status"]
    servers.gone("failing")
    assert project.own("ports", network_id=network["id"]) == []


def test_a_soft_delete_is_neither_forced_nor_waited_for(lab, servers, project, network, start):
    start()
    servers.create("soft", network, trunk=True, **ROOT)
    id = servers.ready("soft")["status"]["instanceID"]
    with lab.switch("soft-delete"):
        servers.remove("soft")
    assert [write for write in project.writes() if id in write[1]] == [("DELETE", f"/v2.1/servers/{id}")]
    assert project.call("GET", "servers", f"/{id}")["server"]["status"] == "SOFT_DELETED"
    assert project.own("ports", network_id=network["id"]) == project.own("trunks") == []
    assert project.one("volumes")["status"] == "in-use"
    project.act("servers", id, "forceDelete")
    soon(lambda: project.own("volumes") == [])


def test_a_port_that_still_names_a_vanished_server_is_deleted(servers, project, network, start):
    start()
    servers.create("waiting", network, userDataRef={"name": "absent"})
    servers.says("WaitingForBootstrapData", name="waiting")
    port = project.one("ports", name="waiting-0")
    project.update("ports", port["id"], device_id=network["id"], device_owner="compute:az1")
    servers.remove("waiting")
    assert project.own("ports", network_id=network["id"]) == []


def test_a_port_stays_with_someone_elses_soft_deleted_server(lab, servers, project, network, start):
    start()
    servers.create("waiting", network, userDataRef={"name": "absent"})
    servers.says("WaitingForBootstrapData", name="waiting")
    [flavor] = [each["id"] for each in project.list("flavors") if each["name"] == "small"]
    port = {"port": project.one("ports", name="waiting-0")["id"]}
    theirs = project.create(
        "servers", name="theirs", flavorRef=flavor, imageRef=lab.image["id"], networks=[port]
    )
    in_state(project, "servers", "theirs", "ACTIVE")
    with lab.switch("soft-delete"):
        project.delete("servers", theirs["id"])
    servers.delete("waiting")
    servers.says("InUse", theirs["id"], "SOFT_DELETED", name="waiting")
    project.act("servers", theirs["id"], "forceDelete")
    servers.gone("waiting")


def test_a_port_that_needs_resources_on_its_host_boots(lab, servers, project, network, start):
    start()
    with lab.switch("port-resources"):
        servers.create("fast", network)
        servers.ready("fast")
    assert creates(project).count("/v2.1/servers") == 2 and project.one("servers")["status"] == "ACTIVE"

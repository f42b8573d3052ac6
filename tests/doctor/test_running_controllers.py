"""Why a controller that runs keeps its finalizer: its rights, what it needs, what it waits for, its log."""

import json

import pytest

from tenure.local import ControlPlane
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.support import staging
from tests.support.clinic import invoke, manifest, names, owned_by, pod, report_of, roots_of
from tests.support.staging import RBAC, custom, deploy

GROUP = "store.example.org"
DEPOT, SITE, HOST = f"Depot.{GROUP}", f"StorageSite.{GROUP}", "BareMetalHost.metal3.io"
CLEANUP = f"{GROUP}/cleanup"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane() as plane:
        Kube(plane).install_crds(*staging.crds(DEPOT, SITE, HOST, "Site.elsewhere.example.com"))
        yield plane


@pytest.fixture
def keeper(operator):
    return operator("keeper", GROUP, "depots")


def root_of(report):
    [root] = report["roots"]
    return root


def evidence_of(report):
    return [line for wait in report["waits"] for line in wait["evidence"]]


def held_by(kube, manager, name="d"):
    path = f"/apis/{GROUP}/v1/namespaces/{kube.namespace}/depots?fieldManager={manager}"
    kube.request("POST", path, custom(DEPOT, name, [CLEANUP]))
    kube.delete(DEPOT, name)


def dump_of(kube, *kinds):
    objects = []
    for kind in kinds:
        api = {"Deployment": "apps/v1", "Namespace": "v1", "Depot": f"{GROUP}/v1"}.get(kind, f"{RBAC}/v1")
        objects += [{**each, "kind": kind, "apiVersion": api} for each in kube.list(kind, namespace="")]
    return json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})


def test_a_controller_whose_role_binding_went_with_the_namespace_has_lost_its_rights(
    clinic, kube, namespace, operator
):
    keeper = operator("keeper", GROUP, "depots", only_in=namespace)
    held_by(kube, "keeper")
    assert "right" not in root_of(clinic.why("depot/d"))["summary"]

    kube.delete("Namespace", namespace)
    eventually(lambda: not kube.list("RoleBinding") and not kube.list("Role"))
    lost = f"appears to be running; it has lost its rights in the terminating namespace {namespace}"
    denied = f"ServiceAccount {keeper.home}/keeper may neither update nor patch this object: "
    dump = dump_of(
        kube, "Namespace", "Depot", "Deployment", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"
    )
    from_dump = report_of(invoke("why", "depot/d", "-n", namespace, "-f", "-", "-o", "json", input=dump))
    for report, how in (
        (clinic.why(f"ns/{namespace}"), "no RoleBinding or ClusterRoleBinding grants it"),
        (from_dump, "no RoleBinding or ClusterRoleBinding grants it"),
        (clinic.why("depot/d", "--probe"), "a SubjectAccessReview says so"),
    ):
        assert root_of(report)["summary"].endswith(lost) and evidence_of(report) == [denied + how]
        assert "ClusterRoleBinding" in root_of(report)["nextStep"]

    partial = dump_of(kube, "Namespace", "Depot", "Deployment", "ClusterRole", "ClusterRoleBinding")
    assert "lost its rights" not in invoke("why", "depot/d", "-n", namespace, "-f", "-", input=partial).stdout


@pytest.mark.parametrize("holder", ["keeper-0", "keeper-0_6eb7380c"])
def test_the_rights_are_those_of_the_pod_that_holds_the_lease(clinic, kube, namespace, operator, holder):
    keeper = operator("keeper", GROUP, "depots", only_in=namespace)
    lease = staging.lease(f"f139389e.{GROUP}")
    lease["spec"]["holderIdentity"] = holder
    kube.create(lease, namespace=keeper.home)
    clinic.terminating(custom(DEPOT, "d", [CLEANUP]))
    kube.delete("RoleBinding", keeper.role)
    report = clinic.why("depot/d")
    kube.delete("Lease", f"f139389e.{GROUP}", namespace=keeper.home)
    assert root_of(report)["summary"].endswith(f"it has no right to update depots.{GROUP}")


def test_a_controller_is_found_by_its_role_in_another_namespace_that_it_serves(clinic, kube, operator):
    keeper = operator("keeper", GROUP, "depots", only_in="default")
    clinic.terminating(custom(DEPOT, "d", [CLEANUP]))
    assert root_of(clinic.why("depot/d"))["summary"].endswith(f"it has no right to update depots.{GROUP}")
    kube.delete("RoleBinding", keeper.role, namespace="default")


def test_the_controller_of_another_namespace_is_not_taken_for_this_ones(clinic, namespace, operator):
    operator("keeper", GROUP, "depots", only_in=f"{namespace}-system")
    clinic.terminating(custom(DEPOT, "d", [CLEANUP]))
    assert root_of(clinic.why("depot/d"))["summary"] == "its controller cannot be found"


@pytest.mark.parametrize(
    ("subject", "rule", "allowed"),
    [
        ("ServiceAccount keeper", {"verbs": ["patch"]}, True),
        ("ServiceAccount keeper", {"verbs": ["get", "delete"]}, False),
        ("ServiceAccount keeper", {"resources": ["depots/finalizers"]}, False),
        ("ServiceAccount keeper", {"apiGroups": ["*"], "resources": ["*"]}, True),
        ("ServiceAccount keeper", {"resourceNames": ["d"]}, True),
        ("ServiceAccount keeper", {"resourceNames": ["another"]}, False),
        ("ServiceAccount another", {}, False),
        ("User system:serviceaccount:{}:keeper", {}, True),
        ("Group system:serviceaccounts:{}", {}, True),
        ("Group system:serviceaccounts:another", {}, False),
    ],
)
def test_the_rights_worked_out_from_rbac_are_those_that_the_api_server_gives(
    clinic, kube, namespace, subject, rule, allowed
):
    deploy(kube, namespace, serviceAccountName="keeper")
    kind, name = subject.format(namespace).split()
    rules = [{"apiGroups": [GROUP], "resources": ["depots"], "verbs": ["update"], **rule}]
    binding = {"roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "r"}}
    kube.create(manifest("Role", "r", api=f"{RBAC}/v1", rules=rules))
    kube.create(
        manifest("RoleBinding", "r", api=f"{RBAC}/v1", subjects=[{"kind": kind, "name": name}], **binding)
    )
    held_by(kube, namespace)
    assert ("no right" not in clinic.text("depot/d")) == allowed
    eventually(lambda: ("no right" not in clinic.text("depot/d", "--probe")) == allowed)


def test_rights_are_not_judged_if_they_cannot_be_read(clinic, kube, namespace, proxy):
    deploy(kube, namespace, serviceAccountName="keeper")
    held_by(kube, namespace)
    assert "no right" in clinic.text("depot/d")
    proxy.answer("GET", "clusterrolebindings", 403, times=None)
    clinic.kubeconfig = proxy.kubeconfig
    assert "no right" not in clinic.text("depot/d")
    assert "a SubjectAccessReview says so" in clinic.text("depot/d", "--probe")


def test_a_controller_with_a_kubeconfig_is_not_judged_by_its_service_account(clinic, kube, namespace):
    containers = [{"name": "c", "image": "c", "args": ["--kubeconfig=/etc/login"]}]
    deploy(kube, namespace, serviceAccountName="keeper", containers=containers)
    held_by(kube, namespace)
    assert root_of(clinic.why("depot/d"))["summary"] == "its controller appears to be running"


@pytest.mark.parametrize(
    ("fields", "path", "kind"),
    [
        ({"spec": {"importCredentialsSecret": {"name": "x"}}}, "spec.importCredentialsSecret", "Secret"),
        ({"status": {"credentials": {"name": "x"}}}, "status.credentials", "Secret"),
        ({"spec": {"bmc": {"credentialsName": "x"}}}, "spec.bmc.credentialsName", "Secret"),
        (
            {"spec": {"env": [{"configMapKeyRef": {"name": "x", "key": "k"}}]}},
            "spec.env.configMapKeyRef",
            "ConfigMap",
        ),
        ({"spec": {"siteRef": "x"}}, "spec.siteRef", "StorageSite"),
        ({"spec": {"siteReference": {"name": "x"}}}, "spec.siteReference", "StorageSite"),
        ({"spec": {"storageSite": {"name": "x"}}}, "spec.storageSite", "StorageSite"),
        ({"spec": {"target": {"kind": "StorageSite", "name": "x"}}}, "spec.target", "StorageSite"),
    ],
)
def test_an_object_that_went_first_is_a_likely_cause(clinic, kube, namespace, keeper, fields, path, kind):
    clinic.terminating(custom(DEPOT, "d", [CLEANUP], **fields))
    report = clinic.why("depot/d")
    assert report["objects"][0]["says"] == [f"{path} names {kind} {namespace}/x, which does not exist"]
    assert root_of(report)["summary"].endswith(f"the object's {kind} does not exist")

    kube.create(custom(SITE, "x") if kind == "StorageSite" else manifest(kind, "x"))
    assert "does not exist" not in clinic.text("depot/d")


def test_a_field_that_only_looks_like_a_reference_is_left_alone(clinic, keeper):
    spec = {"sites": [{"name": "x"}], "site": {"name": "x", "size": 3}, "siteName": "x", "clientSecret": "x"}
    spec |= {"url": "https://example.com:443/", "secret": {"name": "x", "optional": True}}
    status = {"resources": [{"kind": "Secret", "name": "x"}], "nodeRef": {"kind": "Node", "name": "x"}}
    clinic.terminating(custom(DEPOT, "d", [CLEANUP], spec=spec, status=status))
    assert "does not exist" not in clinic.text("depot/d")


def test_an_operator_waits_for_the_pods_of_a_deployment_that_nothing_has_deleted(
    clinic, kube, namespace, keeper
):
    depot = clinic.terminating(custom(DEPOT, "d", [CLEANUP], status={"status": "Deleting"}))
    kube.create(manifest("ConfigMap", "settings", meta=owned_by(depot)))
    assert root_of(clinic.why("depot/d"))["summary"] == "its controller appears to be running"

    deploy(kube, "shelves", meta=owned_by(depot))
    kube.create(pod("shelves-1", meta={"labels": {"run": "shelves"}}))
    report = clinic.why("depot/d")
    assert report["objects"][0]["says"] == ["status.status: Deleting"]
    assert root_of(report)["summary"].endswith("the object owns pods that nothing has deleted")
    assert evidence_of(report) == [
        f"it owns Deployment {namespace}/shelves, which nothing has deleted; its pods: shelves-1",
        f"it owns ConfigMap {namespace}/settings, which nothing has deleted",
    ]


def test_a_host_is_the_root_and_not_the_secret_that_its_controller_keeps_for_it(clinic, kube, operator):
    metal3 = operator("baremetal-operator", "*", "baremetalhosts", "secrets")
    metal3.deploy("ironic", "ImagePullBackOff")
    spec = {"bmc": {"credentialsName": "bmc"}}
    host = clinic.terminating(custom(HOST, "h", ["baremetalhost.metal3.io"], spec=spec))
    clinic.terminating(manifest("Secret", "bmc", ["baremetalhost.metal3.io/secret"], meta=owned_by(host)))
    root = "foreign-finalizer", "baremetalhost.metal3.io"
    assert names(clinic.finds("secret/bmc", root)) == ["Secret/bmc", "BareMetalHost/h"]
    report = clinic.finds("baremetalhost/h", root)
    assert names(report) == ["BareMetalHost/h"]
    assert root_of(report)["summary"].endswith(f"Deployment {metal3.home}/ironic beside it has no ready pod")
    assert f"Pod {metal3.home}/ironic-0 is ImagePullBackOff" in evidence_of(report)
    assert roots_of(clinic.json("stuck", "-n", clinic.namespace, "--older-than", "0s")) == [root]


def test_in_a_shared_namespace_only_a_workload_of_the_same_package_is_a_companion(clinic, kube, operator):
    keeper = operator("keeper", GROUP, "depots", home="kube-system")
    package = {"app.kubernetes.io/part-of": "store"}
    kube.patch("Deployment", "keeper", {"metadata": {"labels": package}}, namespace="kube-system")
    keeper.deploy("stranger", "ImagePullBackOff")
    keeper.deploy("database", "ImagePullBackOff", package)
    clinic.terminating(custom(DEPOT, "d", [CLEANUP]))
    told = clinic.text("depot/d")
    assert "kube-system/database" in told and "stranger" not in told


def test_a_pause_counts_only_if_it_is_meant_for_the_finalizers_controller(clinic, keeper):
    for name, annotations in {
        "on": {f"{GROUP}/pause-reconciliation": "true"},
        "off": {f"{GROUP}/paused": "false"},
        "other": {"backup.example.com/paused": "true"},
    }.items():
        clinic.terminating(custom(DEPOT, name, [CLEANUP], {"annotations": annotations}))
        assert ("is paused" in clinic.text(f"depot/{name}")) == (name == "on")


def test_each_dead_deployment_is_one_root(clinic, kube, namespace, operator):
    dead = operator("keeper", GROUP, "depots", "storagesites", state="CrashLoopBackOff")
    clinic.terminating(custom(DEPOT, "d", [CLEANUP]))
    clinic.terminating(custom(SITE, "s", [f"{GROUP}/site"]))
    root = root_of(clinic.json("stuck", "-n", namespace, "--older-than", "0s"))
    assert (root["cause"], root["subject"], len(root["objects"])) == ("workload-down", dead.deployment, 2)


def test_two_dead_deployments_with_one_finalizer_are_two_roots(clinic, kube, namespace):
    for name in ("first", "second"):
        deploy(kube, name, ready=False)
        held_by(kube, name, name)
    roots = clinic.json("stuck", "-n", namespace, "--older-than", "0s")["roots"]
    assert sorted(root["evidence"][0] for root in roots) == ["it was set by first", "it was set by second"]


def error(namespace, name, text, **more):
    fields = {
        "level": "error",
        "msg": "Reconciler error",
        "namespace": namespace,
        "name": name,
        "error": text,
    }
    return json.dumps(fields | more)


def test_logs_are_read_only_on_request_and_the_latest_error_about_the_object_is_quoted(
    clinic, kubelet, namespace, keeper
):
    clinic.terminating(custom(DEPOT, "main", [CLEANUP]))
    keeper.logs(
        error(namespace, "main", "an earlier error"),
        error(namespace, "main", "the shelf is locked", login={"key": "hunter2"}),
        error(namespace, "main-2", "a longer name"),
        error("another", "main", "another namespace"),
        error(namespace, "main", "another kind", controllerKind="StorageSite"),
        json.dumps({"level": "info", "msg": "reconciling", "depot": f"{namespace}/main"}),
    )
    kubelet.requests.clear()
    assert "--logs" in root_of(clinic.why("depot/main"))["nextStep"] and not kubelet.requests
    quote = f"Pod {keeper.home}/keeper-0 logged: Reconciler error: the shelf is locked"
    assert evidence_of(clinic.why("depot/main", "--logs")) == [quote]

    keeper.logs((3600, error(namespace, "main", "from before the deletion")))
    assert "has not named the object since the deletion began" in clinic.text("depot/main", "--logs")


def test_one_read_of_a_log_serves_every_object(clinic, kubelet, namespace, keeper):
    for name in "abc":
        clinic.terminating(custom(DEPOT, name, [CLEANUP]))
    keeper.logs(*(error(namespace, name, f"shelf {name.upper()} is locked") for name in "abc"))
    kubelet.requests.clear()
    root = root_of(clinic.json("stuck", "-n", namespace, "--older-than", "0s", "--logs"))
    assert [each["evidence"][0][-11:] for each in root["objects"]] == [f"{n} is locked" for n in "ABC"]
    assert len(kubelet.requests) == 1


def test_a_huge_and_hostile_log_gives_a_short_plain_quote_of_its_end(clinic, namespace, keeper):
    clinic.terminating(custom(DEPOT, "main", [CLEANUP]))
    last = (
        f"\x1b[31mERROR\x1b[0m {namespace}/main \x1b]0;x\x07\r\udcff token=hunter2 {'word ' * 500}the cause"
    )
    keeper.logs(*["filler " * 300] * 3000, last)
    [quote] = evidence_of(clinic.why("depot/main", "--logs"))
    assert quote.isprintable() and len(quote) < 650 and "hunter2" not in quote and quote.endswith("the cause")


def test_a_log_that_cannot_be_read_is_reported(clinic, kubelet, keeper):
    clinic.terminating(custom(DEPOT, "d", [CLEANUP]))
    kubelet.logs.clear()
    report = clinic.why("depot/d", "--logs")
    assert evidence_of(report) == ["no log of the controller could be read"]
    assert list(report["unread"]) == [f"the log of Pod {keeper.home}/keeper-0"]


def test_a_dump_has_no_logs():
    result = invoke("why", "depot/d", "-f", "-", "--logs", input="")
    assert result.exit_code == 2 and "needs a cluster" in result.output

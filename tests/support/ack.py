"""ACK's objects in a test's namespace, and the controllers that serve them."""

import json
import re
import secrets

from tenure import from_json
from tenure.controllers.aws.models.catalog import selected
from tenure.controllers.aws.target import drivers_of
from tenure.kube.model.patches import difference
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running

PREFIX = "services.k8s.aws/"
IDS = {
    "VPC": "vpcID",
    "Subnet": "subnetID",
    "SecurityGroup": "id",
    "InternetGateway": "internetGatewayID",
    "RouteTable": "routeTableID",
    "ElasticIPAddress": "allocationID",
    "NATGateway": "natGatewayID",
    "CapacityReservation": "capacityReservationID",
    "DHCPOptions": "dhcpOptionsID",
    "EgressOnlyInternetGateway": "id",
    "FlowLog": "flowLogID",
    "Instance": "instanceID",
    "LaunchTemplate": "id",
    "ManagedPrefixList": "id",
    "NetworkACL": "id",
    "TransitGateway": "transitGatewayID",
    "TransitGatewayVPCAttachment": "id",
    "VPCEndpoint": "vpcEndpointID",
    "VPCEndpointServiceConfiguration": "serviceID",
    "VPCPeeringConnection": "vpcPeeringConnectionID",
    "Queue": "queueURL",
}
BLOCK = {"cidrBlocks": ["10.0.0.0/16"]}
SYNCED_BY_ACK = {
    "type": "ACK.ResourceSynced",
    "status": "True",
    "message": "Resource synced successfully",
    "reason": "",
}


def ref(name, **more):
    return {"from": {"name": name, **more}}


def group_of(kind):
    """`kind` is as `--services` takes it."""
    return (
        "services.k8s.aws"
        if kind in ("FieldExport", "IAMRoleSelector")
        else f"{selected([kind])[0][0]}.services.k8s.aws"
    )


def bare(kind):
    return kind.rpartition(".")[2]


def adopting(policy="adopt", **fields):
    return {"adoption-policy": policy} | ({"adoption-fields": json.dumps(fields)} if fields else {})


class Ack:
    def __init__(self, aws, kube, kubeconfig):
        self.aws, self.kube, self.kubeconfig, self.running = aws, kube, kubeconfig, None

    def start(self, *, window=1, time_scale=0.1, kubeconfig=None, audit=False, **options):
        """`window` is in real seconds. With `time_scale=1`, a missed wake-up costs a minute."""
        self.close()
        controllers = self.aws.controllers(aws_settle_seconds=int(window / time_scale), **options)
        settings = Settings(
            namespace=self.kube.namespace, time_scale=time_scale, drain_seconds=0, audit_every=3600 * audit
        )
        self.running = Running(controllers, kubeconfig or self.kubeconfig, settings)

    def close(self):
        """Ends the controllers in the middle of whatever they are doing."""
        if self.running:
            self.running.stop()
            self.running = None

    def make(self, kind, spec=None, annotations=None, *, name="it", **metadata):
        metadata |= {"name": name, "annotations": {PREFIX + k: v for k, v in (annotations or {}).items()}}
        body = {"apiVersion": f"{group_of(kind)}/v1alpha1", "kind": bare(kind), "metadata": metadata}
        self.kube.create(body | ({} if spec is None else {"spec": spec}))
        return Thing(self, kind, name)

    def made_by_ack(self, kind, spec, status, annotations=None, *, account="123456789012"):
        """An object as ACK leaves it. Make it before starting the controllers."""
        thing = self.make(kind, spec, annotations, finalizers=[f"finalizers.{group_of(kind)}/{bare(kind)}"])
        thing.set_status(
            {"ackResourceMetadata": {"ownerAccountID": account, "region": "us-west-2"}, **status}
        )
        return thing

    def annotate_namespace(self, annotations):
        self.kube.patch("Namespace", self.kube.namespace, {"metadata": {"annotations": annotations}})

    def idle(self):
        eventually(lambda: self.running.manager.idle, 120)


class Thing:
    def __init__(self, ack, kind, name):
        self._ack, self.kind, self.name = ack, kind, name
        self.group = group_of(kind)
        self._kind = f"{bare(kind)}.{self.group}"

    def get(self):
        return self._ack.kube.get(self._kind, self.name)

    @property
    def spec(self):
        return self.get().get("spec")

    @property
    def status(self):
        return self.get().get("status", {})

    @property
    def id(self):
        if self.kind in IDS:
            return self.status.get(IDS[self.kind])
        if self.kind == "RecordSet":  # Its status has none.
            return next(
                iter(re.findall(r'"([^"]+\./[A-Z]+/[^"]*)"', self.annotations.get("tenure.dev/ledger", ""))),
                None,
            )
        return from_json(self.get(), drivers_of([self.kind])[0].model).id

    @property
    def arn(self):
        return self.status["ackResourceMetadata"]["arn"]

    @property
    def finalizers(self):
        return self.get()["metadata"].get("finalizers", [])

    @property
    def annotations(self):
        return self.get()["metadata"].get("annotations", {})

    @property
    def conditions(self):
        return {each["type"].removeprefix("ACK."): each for each in self.status.get("conditions", ())}

    def edit(self, **spec):
        self._ack.kube.patch(self._kind, self.name, {"spec": spec})
        return self

    def annotate(self, annotations):
        changes = {key if "/" in key else PREFIX + key: value for key, value in annotations.items()}
        self._ack.kube.patch(self._kind, self.name, {"metadata": {"annotations": changes}})
        return self

    def replace_spec(self, spec):
        self._ack.kube.patch(self._kind, self.name, {"spec": difference(self.spec, spec)})
        return self

    def set_metadata(self, **metadata):
        self._ack.kube.patch(self._kind, self.name, {"metadata": metadata})
        return self

    def set_status(self, status):
        self._ack.kube.patch(self._kind, self.name, {"status": status}, status=True)

    def delete(self):
        self._ack.kube.delete(self._kind, self.name)
        return self

    def shows(self, type, text="", status="True", timeout=45):
        def check():
            found = self.conditions.get(type, {})
            assert found.get("status") == status, self.conditions
            assert text in f"{found.get('message')} {found.get('reason')}", self.conditions
            return found

        return eventually(check, timeout)

    def synced(self):
        self.shows("ResourceSynced")
        return self

    def again(self):
        """Triggers one more reconcile, and waits until it has read from AWS and ended."""
        self._ack.idle()
        calls = len(self._ack.aws.calls)
        self.annotate({"example.com/poke": secrets.token_hex(4)})
        eventually(lambda: len(self._ack.aws.calls) > calls)
        self._ack.idle()
        return self

    def is_quiet(self):
        self.synced()._ack.idle()
        before = self._ack.aws.writes, self.spec, self.status
        self.again()
        assert (self._ack.aws.writes, self.spec, self.status) == before
        return True

    def goes(self, timeout=45):
        def check():
            assert (obj := self.get()) is None, obj.get("status", {}).get("conditions")
            return True

        eventually(check, timeout)

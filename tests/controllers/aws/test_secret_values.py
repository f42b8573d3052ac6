"""A value from a Kubernetes Secret is sent when it changes, and at no other time."""

import json

import pytest

from tenure.controllers.aws.drivers.digest_keys import NAME
from tenure.controllers.aws.models.memo import MEMO
from tenure.testing import eventually
from tests.support.ack import adopting
from tests.support.planning import plan_for

SERVICES = "Secret", "DBCluster"
SOURCE = {"name": "value", "key": "key"}


class Users:
    """An adopted secret and a new database, which take their values from one Secret."""

    def __init__(self, ack, sample):
        self.ack, self.aws, self.kube = ack, ack.aws, ack.kube
        self.aws.client("secretsmanager").create_secret(Name="a", SecretString="theirs")
        self.store("first-value")
        ack.start(services=SERVICES)
        self.things = [
            ack.make("Secret", {"name": "a", "secretString": SOURCE}, adopting("adopt-or-create")),
            sample("DBCluster", manageMasterUserPassword=None, masterUserPassword=SOURCE),
        ]

    def store(self, text, **metadata):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "value", **metadata}}
        self.kube.apply(secret | {"stringData": {"key": text}})

    def restore(self, name):
        data = self.kube.get("Secret", name)["data"]
        self.kube.delete("Secret", name)
        self.kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data})

    def settled(self):
        """Once both have recorded the Secret's version: AWS's secret, and how many passwords were sent."""
        metadata = self.kube.get("Secret", "value")["metadata"]
        version = f"{metadata['uid']} {metadata['resourceVersion']}"
        for thing in self.things:
            eventually(lambda thing=thing: version in thing.annotations.get("tenure.dev/ledger", ""))
            thing.synced()
        self.ack.idle()
        value = self.aws.client("secretsmanager").get_secret_value(SecretId="a")["SecretString"]
        return value, sum("MasterUserPassword" in call.parameters for call in self.aws.calls)


@pytest.fixture
def users(ack, sample):
    users = Users(ack, sample)
    assert users.settled() == ("theirs", 1)
    return users


def test_a_label_or_a_restore_sends_nothing_and_a_new_value_is_sent_also_after_a_restart(ack, users):
    users.store("first-value", labels={"team": "shop"})
    assert users.settled() == ("theirs", 1)
    ack.close()
    users.restore("value"), users.restore(NAME)
    ack.start(services=SERVICES)
    assert users.settled() == ("theirs", 1)
    ack.close()
    users.kube.delete("Secret", "value")
    users.store("second-value")
    ack.start(services=SERVICES)
    assert users.settled() == ("second-value", 2)
    users.store("first-value")
    assert users.settled() == ("first-value", 3)


def test_a_lost_key_is_made_again_and_a_value_that_it_leaves_in_doubt_is_kept_and_reported(ack, kube, users):
    def digests():
        ledgers = [json.loads(thing.annotations["tenure.dev/ledger"]) for thing in users.things]
        sent = [json.loads(ledger["notes"][MEMO])["sent"] for ledger in ledgers]
        return {text.split()[2] for each in sent for name, text in each.items() if name.endswith("Digest")}

    # The digest of one value depends on the key, so nobody without the key can compute it.
    before = digests()
    kube.delete("Secret", NAME)
    eventually(lambda: digests().isdisjoint(before))
    users.store("second-value")
    assert users.settled() == ("second-value", 2)

    ack.close()
    kube.delete("Secret", NAME)
    users.store("third-value")
    ack.start(services=SERVICES)
    assert users.settled() == ("second-value", 2)
    for thing in users.things:
        thing.again().shows("Advisory", "may or may not be new")
    users.store("fourth-value")
    assert users.settled() == ("fourth-value", 3)
    assert not [thing for thing in users.things if "Advisory" in thing.conditions]


def test_values_are_sent_without_a_key_and_getting_a_key_as_in_an_upgrade_sends_none(
    ack, kube, sample, proxy
):
    one = {"secrets": "1"}
    kube.create(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "a"}, "spec": {"hard": one}}
    )
    kube.patch("ResourceQuota", "a", {"status": {"hard": one, "used": {"secrets": "0"}}}, status=True)
    users = Users(ack, sample)
    assert users.settled() == ("theirs", 1)
    eventually(lambda: [each for each in kube.list("Event") if each["reason"] == "NoDigestKey"])
    users.store("second-value")
    assert users.settled() == ("second-value", 2)
    ack.close()
    kube.delete("ResourceQuota", "a")
    users.things[0].edit(description="new")
    plan = plan_for(proxy, kube.namespace, *ack.aws.controllers(services=SERVICES), time_scale=0.1)
    assert sorted(change.action for change in plan.changes) == ["create", "create", "update"]
    assert [each.field for change in plan.changes for each in change.fields] == ["description"]
    assert not kube.get("Secret", NAME)
    ack.start(services=SERVICES)
    key = eventually(lambda: kube.get("Secret", NAME))["metadata"]["uid"]
    eventually(lambda: all(key in thing.annotations["tenure.dev/ledger"] for thing in users.things))
    users.store("second-value", labels={"team": "shop"})
    assert users.settled() == ("second-value", 2)


def test_an_object_that_has_forgotten_what_it_sent_keeps_a_value_that_was_changed_in_aws(ack, aws, kube):
    client = aws.client("secretsmanager")
    kube.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "value"}, "stringData": {"key": "a"}}
    )
    ack.start(services=("Secret",))
    thing = ack.make("Secret", {"name": "a", "secretString": SOURCE}).synced()
    client.put_secret_value(SecretId="a", SecretString="rotated")
    ack.close()
    ledger = json.loads(thing.annotations["tenure.dev/ledger"])
    del ledger["notes"]
    thing.annotate({"tenure.dev/ledger": json.dumps(ledger)})
    ack.start(services=("Secret",))
    eventually(lambda: MEMO in thing.annotations["tenure.dev/ledger"])
    assert thing.is_quiet() and client.get_secret_value(SecretId="a")["SecretString"] == "rotated"


def test_an_adopted_database_gets_the_first_password_that_is_added_later(ack, aws, kube):
    spec = {"dbClusterIdentifier": "a", "engine": "aurora-postgresql"}
    aws.client("rds").create_db_cluster(
        DBClusterIdentifier="a", Engine=spec["engine"], MasterUsername="root", MasterUserPassword="old-value"
    )
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "value"}}
    kube.create(secret | {"stringData": {"key": "new-value"}})
    ack.start(services=("DBCluster",))
    ack.make("DBCluster", spec, adopting("adopt-or-create")).synced().edit(masterUserPassword=SOURCE)
    [call] = eventually(lambda: aws.sent("ModifyDBCluster"))
    assert call.parameters["MasterUserPassword"] == "new-value"


def test_an_edit_of_the_object_while_a_password_is_on_its_way_does_not_send_it_twice(ack, aws, users):
    ack.start(services=SERVICES, window=300)
    held = aws.hold_reply("ModifyDBCluster")
    users.store("second-value")
    eventually(lambda: held.struck)
    users.things[1].annotate({"example.com/note": "edited"})
    held.lift()
    assert users.settled() == ("second-value", 2)

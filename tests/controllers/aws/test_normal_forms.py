"""Properties of the pure comparisons that the kinds of `--services` rest on."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Meta, Resource, Wait
from tenure.controllers.aws.connection.sdk import next_page
from tenure.controllers.aws.drivers.changes import Edit
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.models.memo import MEMO, Memo
from tenure.controllers.aws.services.ec2.generated import NetworkAclEntry as Entry
from tenure.controllers.aws.services.ec2.generated import PortRange
from tenure.controllers.aws.services.ec2.network_acl import rules_of
from tenure.controllers.aws.services.rds.generated import DBInstanceSpec
from tenure.controllers.aws.services.rds.model import DBInstance
from tenure.controllers.aws.services.rds.modifications import is_upgrade, modification
from tenure.controllers.aws.services.rds.snapshots import (
    BACKUPS,
    NAME,
    SKIP,
    delete_parameters,
    snapshot_problems,
)

NUMBERS = st.none() | st.integers(1, 3)
RANGES = st.lists(st.builds(PortRange, from_=NUMBERS, to=NUMBERS), min_size=1, max_size=4).map(tuple)
VERSIONS = st.lists(st.integers(0, 20), min_size=1, max_size=3)
SETS = st.sets(st.sampled_from("abcd"))
BASE = {"db_instance_identifier": "db", "db_instance_class": "small", "engine": "postgres"}


@given(RANGES, RANGES)
def test_a_list_is_covered_exactly_if_some_order_of_it_is(want, have):
    orders = itertools.permutations(have) if len(want) == len(have) else ()
    assert covers(want, have) == any(all(map(covers, want, order)) for order in orders)


@given(SETS, SETS)
def test_the_additions_and_removals_lead_to_the_wanted_set(have, want):
    edit = Edit()
    edit.members("field", have, want, "X")
    assert (have | set(edit.parameters.get("AddX", ()))) - set(edit.parameters.get("RemoveX", ())) == want
    assert bool(edit.differences) == (have != want)


@given(VERSIONS, VERSIONS)
def test_a_version_is_an_upgrade_only_if_its_numbers_are_higher(want, have):
    texts = [".".join(map(str, each)) for each in (want, have)]
    assert is_upgrade(*texts) == (want > have[: len(want)])
    assert not (is_upgrade(*texts) and is_upgrade(*texts[::-1]))


@given(st.integers(1, 99), st.integers(1, 99), VERSIONS)
def test_a_database_is_never_shrunk_or_downgraded(wanted, actual, version):
    spec = DBInstanceSpec(**BASE, allocated_storage=wanted, engine_version=".".join(map(str, version)))
    have = DBInstanceSpec(**BASE, allocated_storage=actual, engine_version="21.0", deletion_protection=True)
    fields = [d.field for change in modification(spec, have, Memo()) for d in change.differences]
    assert fields == ["allocatedStorage"] * (wanted > actual)


@given(
    st.dictionaries(st.sampled_from([SKIP, NAME, BACKUPS]), st.sampled_from(["true", "False", "last", ""])),
    st.sampled_from(["available", "failed"]),
    st.sampled_from([{}, {"ReadReplicaSourceDBInstanceIdentifier": "a"}, {"DBClusterIdentifier": "b"}]),
)
def test_a_snapshot_is_skipped_only_on_request_or_where_the_data_is_elsewhere(annotations, state, role):
    data = {"DBInstanceIdentifier": "db", "DbiResourceId": "db-AB", "DBInstanceStatus": state, **role}
    data["Engine"] = "postgres"
    by_default = SKIP not in annotations and not role
    asked = by_default or bool(annotations.get(NAME)) or annotations.get(SKIP) == "False"
    if any(snapshot_problems(annotations)):
        with pytest.raises(Exception, match="annotation"):
            delete_parameters(annotations, data)
    elif asked and (role or state == "failed"):
        with pytest.raises(Wait):
            delete_parameters(annotations, data)
    else:
        sent = delete_parameters(annotations, data)
        assert (sent["SkipFinalSnapshot"], "FinalDBSnapshotIdentifier" in sent) == (not asked, asked)


def test_a_database_with_two_sources_is_refused():
    spec = DBInstanceSpec(**BASE, db_cluster_snapshot_identifier="a", source_db_instance_identifier="b")
    assert "give only one of" in str(next(DBInstance(metadata=Meta(name="db"), spec=spec).problems()))


@given(
    st.builds(
        Entry,
        rule_number=st.integers(1, 9),
        protocol=st.sampled_from(["TCP", "6", "all", "icmp", "50"]),
        rule_action=st.sampled_from(["Allow", "deny"]),
        cidr_block=st.sampled_from(["10.1.2.3/8", "nonsense", None]),
        port_range=st.none() | st.just(PortRange(from_=1, to=2)),
    )
)
def test_a_rule_in_its_stored_form_stays_as_it_is(entry):
    stored = rules_of([entry, Entry(rule_number=32767)])
    assert len(stored) == 1 and rules_of(stored.values()) == stored


@given(st.builds(Memo, st.sets(st.text()), st.dictionaries(st.text(), st.text())), st.text())
def test_a_memo_survives_its_annotation_and_a_damaged_one_is_empty(memo, noise):
    def read(text):
        return Memo.of(Resource(metadata=Meta(name="it", annotations={MEMO: text})))

    assert read(memo.text or "{}") == memo
    assert read("[" + noise) == Memo()


@pytest.mark.parametrize(
    ("service", "operation", "reply", "following"),
    [
        ("iam", "ListRoles", {"Marker": "m", "IsTruncated": True}, {"Marker": "m"}),
        ("rds", "DescribeDBInstances", {"Marker": "m"}, {"Marker": "m"}),
        ("dynamodb", "ListTables", {"LastEvaluatedTableName": "t"}, {"ExclusiveStartTableName": "t"}),
        ("ec2", "GetManagedPrefixListEntries", {"NextToken": "n"}, {"NextToken": "n"}),
        ("s3", "ListBucketMetricsConfigurations", {"ContinuationToken": "sent"}, {}),
    ],
)
def test_each_service_is_paged_in_its_own_way(service, operation, reply, following):
    assert next_page(service, operation, reply) == following

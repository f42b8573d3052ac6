"""The public API. Import these names from `tenure`, which loads this module on first use."""

from msgspec import field

from tenure.http_client import HttpClient, HttpReply
from tenure.kube.admission.rules import Review, defaults, validates
from tenure.kube.auth.tls import tls_context
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.files.yaml_reader import read_yaml
from tenure.kube.http.errors import HttpError
from tenure.kube.http.proxies import environment_proxy
from tenure.kube.model.base import IMMUTABLE, Model, Problem, Rule, Schema, from_json, replace, to_json
from tenure.kube.model.builtin import ConfigMap, Namespace, Secret
from tenure.kube.model.conditions import Condition, Conditions, Status, find_condition, merge_conditions
from tenure.kube.model.resource import Column, Meta, OwnerReference, Ref, Resource, Version, kind_of, resource
from tenure.kube.model.selectors import Selector
from tenure.lifecycle.declare.controller import Controller, Owned, Permission, Wake
from tenure.lifecycle.declare.driver import (
    Absent,
    Adopt,
    Busy,
    Difference,
    Driver,
    Existing,
    Fix,
    Handle,
    Idempotent,
    Inherited,
    Inventory,
    Named,
    PartlyListed,
    Present,
    Refused,
    SecretRef,
    Seen,
    SharedSecretRef,
    Tagged,
    Throttled,
    Unfindable,
    Unmarked,
)
from tenure.lifecycle.decorator import controller
from tenure.lifecycle.ledger.annotation import note_of
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.ledger.markers import is_marker
from tenure.lifecycle.outcomes import (
    AlreadyExists,
    Failure,
    InvalidSpec,
    Missing,
    NotInstalled,
    Outcome,
    OutcomeUnknown,
    Paused,
    Wait,
    report_ready,
)
from tenure.lifecycle.reconcile.context import Context
from tenure.process.setup import Serve, Setup
from tenure.runtime.allocation.intervals import Taken
from tenure.runtime.allocation.pools import Allocation
from tenure.runtime.index import Index

__all__ = [
    "IMMUTABLE",
    "Absent",
    "Adopt",
    "Allocation",
    "AlreadyExists",
    "ApiError",
    "Busy",
    "Column",
    "Condition",
    "Conditions",
    "ConfigMap",
    "Context",
    "Controller",
    "Difference",
    "Driver",
    "Existing",
    "Failure",
    "Fix",
    "Handle",
    "HttpClient",
    "HttpError",
    "HttpReply",
    "Idempotent",
    "Index",
    "Inherited",
    "InvalidSpec",
    "Inventory",
    "Meta",
    "Missing",
    "Model",
    "Named",
    "Namespace",
    "NotInstalled",
    "Outcome",
    "OutcomeUnknown",
    "Owned",
    "OwnerReference",
    "PartlyListed",
    "Paused",
    "Permission",
    "Policy",
    "Present",
    "Problem",
    "Ref",
    "Refused",
    "Resource",
    "Review",
    "Rule",
    "Schema",
    "Secret",
    "SecretRef",
    "Seen",
    "Selector",
    "Serve",
    "Setup",
    "SharedSecretRef",
    "Status",
    "Tagged",
    "Taken",
    "TenureError",
    "Throttled",
    "Unfindable",
    "Unmarked",
    "Version",
    "Wait",
    "Wake",
    "controller",
    "defaults",
    "environment_proxy",
    "field",
    "find_condition",
    "from_json",
    "is_marker",
    "kind_of",
    "merge_conditions",
    "note_of",
    "read_yaml",
    "replace",
    "report_ready",
    "resource",
    "tls_context",
    "to_json",
    "validates",
]

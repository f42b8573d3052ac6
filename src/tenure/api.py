"""The public API. Import these names from `tenure`, which loads this module on first use."""

from msgspec import field

from tenure.kube.admission import Review, defaults, validates
from tenure.kube.conditions import Condition, Conditions, Status, find_condition, merge_conditions
from tenure.kube.core import ConfigMap, Namespace, Secret
from tenure.kube.errors import TenureError
from tenure.kube.model import IMMUTABLE, Model, Problem, Rule, Schema, from_json, replace, to_json
from tenure.kube.resource import Column, Meta, OwnerReference, Ref, Resource, resource
from tenure.kube.tls import tls_context
from tenure.kube.versions import Version
from tenure.kube.yaml_reader import read_yaml
from tenure.lifecycle.allocation import Allocation
from tenure.lifecycle.context import Context
from tenure.lifecycle.controller import Controller, Owned, controller
from tenure.lifecycle.driver import (
    Absent,
    Adopt,
    Busy,
    Driver,
    Handle,
    Idempotent,
    Inherited,
    Inventory,
    Named,
    Present,
    Refused,
    SecretRef,
    Seen,
    Tagged,
    Unfindable,
)
from tenure.lifecycle.ledger import Policy
from tenure.lifecycle.markers import is_marker
from tenure.lifecycle.outcomes import Failure, NotInstalled, Outcome, Paused, Wait, report_ready
from tenure.lifecycle.setup import Serve, Setup
from tenure.lifecycle.taken import Taken
from tenure.runtime.index import Index

__all__ = [
    "IMMUTABLE",
    "Absent",
    "Adopt",
    "Allocation",
    "Busy",
    "Column",
    "Condition",
    "Conditions",
    "ConfigMap",
    "Context",
    "Controller",
    "Driver",
    "Failure",
    "Handle",
    "Idempotent",
    "Index",
    "Inherited",
    "Inventory",
    "Meta",
    "Model",
    "Named",
    "Namespace",
    "NotInstalled",
    "Outcome",
    "Owned",
    "OwnerReference",
    "Paused",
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
    "Serve",
    "Setup",
    "Status",
    "Tagged",
    "Taken",
    "TenureError",
    "Unfindable",
    "Version",
    "Wait",
    "controller",
    "defaults",
    "field",
    "find_condition",
    "from_json",
    "is_marker",
    "merge_conditions",
    "read_yaml",
    "replace",
    "report_ready",
    "resource",
    "tls_context",
    "to_json",
    "validates",
]

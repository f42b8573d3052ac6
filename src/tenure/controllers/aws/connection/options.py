"""The flags of `tenure run aws`. They keep ACK's names and defaults."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit

from tenure import Model, Resource, Selector, TenureError
from tenure.controllers.aws.models.catalog import selected
from tenure.controllers.aws.models.tags import DEFAULT_TAGS, MARKERS

_GATES = {
    "ResourceAdoption": True,
    "ReadOnlyResources": True,
    "IgnoreFieldDrift": True,
    "TeamLevelCARM": False,
    "ServiceLevelCARM": False,
    "IAMRoleSelector": False,
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d+(?:\.\d+)?)(ms|s|m|h)"
_TEN_HOURS = 36_000


class Options(Model):
    services: tuple[str, ...] = ()
    """What to serve: all, or services such as sqs and kinds such as Queue or elbv2.Rule. By default Bucket
    and seven network kinds."""
    aws_region: str = ""
    """The region of objects that name none. By default AWS_REGION."""
    aws_endpoint_url: str = ""
    """Send requests here instead of to AWS."""
    aws_identity_endpoint_url: str = ""
    """Where to ask which account this is. By default --aws-endpoint-url."""
    allow_unsafe_aws_endpoint_urls: bool = False
    """Allow endpoints with plain http."""
    aws_endpoint_use_path_style: bool = False
    """Put a bucket's name in the path, not in the host name."""
    http_client_timeout: str = "60s"
    """How long AWS may take to answer; 0 is no limit."""
    aws_settle_seconds: int = 300
    """How long AWS may take to list a new resource. Until then, "not found" is not taken as gone."""
    deletion_policy: str = "delete"
    """delete, retain or protect, for objects and namespaces that do not say."""
    resource_tags: tuple[str, ...] = DEFAULT_TAGS
    """KEY=VALUE tags for every resource."""
    ignore_tags: tuple[str, ...] = ("AmazonFSx",)
    """Tag keys that others set, and that are never removed. * is a wildcard."""
    watch_namespace: tuple[str, ...] = ()
    """Serve only these namespaces."""
    watch_selectors: str = ""
    """Serve only objects that match this label selector."""
    reconcile_resources: tuple[str, ...] = ()
    """Of the kinds that --services selects, serve only these."""
    reconcile_default_resync_seconds: int = 0
    """Seconds between drift checks; 0 is 10 hours."""
    reconcile_resource_resync_seconds: tuple[str, ...] = ()
    """The same for one kind, as KIND=SECONDS."""
    reconcile_default_max_concurrent_syncs: int = 0
    """Concurrent reconciles for each kind; 0 is --workers."""
    reconcile_resource_max_concurrent_syncs: tuple[str, ...] = ()
    """The same for one kind, as KIND=N."""
    feature_gates: tuple[str, ...] = ()
    """NAME=BOOL for ResourceAdoption, ReadOnlyResources, IgnoreFieldDrift, TeamLevelCARM, ServiceLevelCARM
    and IAMRoleSelector."""
    enable_carm: bool = True
    """Assume the roles that namespace annotations lead to."""
    enable_cross_namespace: bool = True
    """Let references and exports name other namespaces."""
    enable_field_export_reconciler: bool = True
    """Serve FieldExport objects."""
    enable_webhook_server: bool = False
    """Must be false. --webhook-port turns the webhooks on."""
    webhook_server_addr: str = ""
    """Unused; see --webhook-port."""
    use_real_aws: bool = False
    """Let `tenure dev` use your AWS account instead of moto. What it creates outlives the cluster."""

    def __post_init__(self) -> None:
        urls = {
            "--aws-endpoint-url": self.aws_endpoint_url,
            "--aws-identity-endpoint-url": self.aws_identity_endpoint_url,
        }
        for flag, url in urls.items():
            if url and (fault := self.endpoint_fault(url)):
                raise ValueError(f"{flag} {fault}")
        if self.deletion_policy not in ("delete", "retain", "protect"):
            raise ValueError(f"--deletion-policy is delete, retain or protect, not {self.deletion_policy!r}")
        if reserved := self.tag_templates.keys() & MARKERS:
            raise ValueError(f"--resource-tags cannot set {min(reserved)}, which proves ownership")
        for name, value in _pairs("--feature-gates", self.feature_gates).items():
            if name not in _GATES or value.lower() not in ("true", "false"):
                raise ValueError(f"--feature-gates takes NAME=true or NAME=false for {', '.join(_GATES)}")
        if self.gate("IAMRoleSelector") and self.enable_carm:
            raise ValueError("the IAMRoleSelector gate needs --enable-carm=false")
        if self.enable_webhook_server:
            raise ValueError("--enable-webhook-server must be false; --webhook-port turns the webhooks on")
        if min(self.reconcile_default_resync_seconds, self.reconcile_default_max_concurrent_syncs) < 0:
            raise ValueError("the --reconcile-default flags cannot be negative")
        if self.aws_settle_seconds < 1:
            raise ValueError("--aws-settle-seconds must be at least 1")
        selected(self.services)
        Selector(self.watch_selectors)
        _ = self.timeout, self._resyncs, self._workers

    @property
    def region(self) -> str:
        return self.aws_region or os.environ.get("AWS_REGION", "")

    @property
    def timeout(self) -> float | None:
        text = self.http_client_timeout
        if not re.fullmatch(f"0|(?:{_SPAN})+", text):
            raise ValueError(f"--http-client-timeout {text!r} is not a duration such as 60s or 1m30s")
        return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text)) or None

    @property
    def tag_templates(self) -> dict[str, str]:
        return _pairs("--resource-tags", self.resource_tags)

    def gate(self, name: str) -> bool:
        value = _pairs("--feature-gates", self.feature_gates).get(name)
        return _GATES[name] if value is None else value.lower() == "true"

    def resync(self, kind: str) -> int:
        return self._resyncs.get(kind.lower()) or self.reconcile_default_resync_seconds or _TEN_HOURS

    def workers(self, kind: str) -> int | None:
        return self._workers.get(kind.lower()) or self.reconcile_default_max_concurrent_syncs or None

    def reconciles(self, kind: str) -> bool:
        return not self.reconcile_resources or kind.lower() in map(str.lower, self.reconcile_resources)

    def watches(self, obj: Resource) -> bool:
        in_scope = not self.watch_namespace or obj.namespace in self.watch_namespace
        return in_scope and Selector(self.watch_selectors).matches(obj.metadata.labels)

    def check_kinds(self, kinds: Collection[str]) -> None:
        known = {kind.lower() for kind in kinds}
        for name in (*self.reconcile_resources, *self._resyncs, *self._workers):
            if name.lower() not in known:
                raise TenureError(
                    f"a --reconcile flag names {name!r}; "
                    f"the kinds are {', '.join(kinds)}, and --services selects others"
                )

    def endpoint_fault(self, url: str) -> str | None:
        try:
            parts = urlsplit(url)
        except ValueError:
            return "is not a URL"
        if parts.scheme not in ("http", "https") or not parts.hostname:
            return "is not an http or https URL"
        if parts.scheme == "http" and not self.allow_unsafe_aws_endpoint_urls:
            return "uses plain http, which needs --allow-unsafe-aws-endpoint-urls"
        return None

    @property
    def _resyncs(self) -> dict[str, int]:
        return _by_kind("--reconcile-resource-resync-seconds", self.reconcile_resource_resync_seconds)

    @property
    def _workers(self) -> dict[str, int]:
        flag = "--reconcile-resource-max-concurrent-syncs"
        return _by_kind(flag, self.reconcile_resource_max_concurrent_syncs)


class SimulatedOptions(Options):
    """With these, neither the user's credentials nor an endpoint that a namespace names is used."""


def _pairs(flag: str, items: Iterable[str]) -> dict[str, str]:
    pairs = {}
    for item in items:
        key, equals, value = item.partition("=")
        if not (key.strip() and equals):
            raise ValueError(f"{flag}: {item!r} is not KEY=VALUE")
        pairs[key.strip()] = value.strip()
    return pairs


def _by_kind(flag: str, items: Iterable[str]) -> dict[str, int]:
    pairs = _pairs(flag, items)
    if wrong := [value for value in pairs.values() if not value.isdecimal()]:
        raise ValueError(f"{flag}: {wrong[0]!r} is not a whole number")
    return {kind.lower(): int(value) for kind, value in pairs.items()}

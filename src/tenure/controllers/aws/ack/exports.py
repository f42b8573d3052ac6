"""FieldExport: copies a field of an object into a ConfigMap or a Secret."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any, Literal

from tenure import (
    Context,
    Controller,
    Outcome,
    Resource,
    Secret,
    Wait,
    controller,
    field,
    kind_of,
    resource,
    to_json,
)
from tenure.controllers.aws.ack import conditions
from tenure.controllers.aws.ack.queries import first_result
from tenure.controllers.aws.connection.errors import terminal
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.models.objects import AckCondition, AckResource, NamedConfigMap
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.takeover import SYNCED


class SourceName(Shape):
    group: str
    kind: str
    name: str


class Source(Shape):
    resource: SourceName
    """An object in the same namespace."""
    path: str
    """A jq expression, such as .status.vpcID. Its first result must be a string, a boolean or an integer."""


class Destination(Shape):
    kind: Literal["configmap", "secret"]
    name: str
    """It must exist already."""
    namespace: str | None = None
    key: str | None = None
    """By default NAMESPACE.NAME of the export."""


class FieldExportSpec(Shape):
    source: Source = field(name="from")
    to: Destination


class FieldExportStatus(Shape):
    conditions: tuple[AckCondition, ...] | None = None
    """What is in the way, if anything."""


@resource("services.k8s.aws/v1alpha1")
class FieldExport(Resource):
    """Keeps one key of a ConfigMap or a Secret equal to a field of an object. Deleting it leaves the key."""

    spec: FieldExportSpec | None = None
    status: FieldExportStatus | None = None


def export_controller(options: Options, models: Sequence[type[AckResource]]) -> Controller[Any]:
    sources = {(kind_of(model).group, kind_of(model).name): model for model in models}
    groups = {group for group, _ in sources}

    def serves(export: FieldExport) -> bool:
        """Another group's exports are that group's controller's."""
        return (
            options.watches(export)
            and export.spec is not None
            and export.spec.source.resource.group in groups
        )

    @controller(
        FieldExport,
        finalizer="finalizers.services.k8s.aws/FieldExport",
        hold=True,
        may_read=models,
        patches=[NamedConfigMap, Secret],
        serves=serves,
        shares_finalizer=True,
        report=_report,
        workers=4,
    )
    async def field_export(export: FieldExport, ctx: Context) -> FieldExportStatus:
        assert export.spec
        named, to = export.spec.source.resource, export.spec.to
        if (named.group, named.kind) not in sources:
            raise terminal(
                "UnsupportedKind", f"spec.from.resource: {named.kind} is not a kind of this controller"
            )
        crosses = to.namespace not in (None, "", export.namespace)
        if crosses and not options.enable_cross_namespace:
            raise terminal("CrossNamespace", "spec.to.namespace needs --enable-cross-namespace")
        text = await _value(ctx, sources[named.group, named.kind], export.spec.source)
        await _write(
            ctx, to, to.namespace or export.namespace, to.key or f"{export.namespace}.{export.name}", text
        )
        return FieldExportStatus(conditions=(conditions.CROSSES_NAMESPACES,) if crosses else ())

    return field_export


async def _value(ctx: Context, model: type[AckResource], source: Source) -> str:
    obj, kind = await ctx.get(model, source.resource.name), kind_of(model)
    if not (obj and obj.status and obj.status.holds(SYNCED)):
        state = "is not synced yet" if obj else "does not exist"
        raise Wait("SourceNotSynced", f"{kind.name} {source.resource.name} {state}")
    value = await first_result(
        source.path, {"apiVersion": kind.api_version, "kind": kind.name, **to_json(obj)}
    )
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int):
        return str(value)
    raise Wait("PathMissing", "path does not exist in this object")


async def _write(ctx: Context, to: Destination, namespace: str, key: str, text: str) -> None:
    model: type[Secret | NamedConfigMap] = Secret if to.kind == "secret" else NamedConfigMap
    target: Any = await ctx.need(model, to.name, namespace=namespace, reason="TargetMissing")
    if (target.data or {}).get(key) not in (text, text.encode()):
        value = base64.b64encode(text.encode()).decode() if model is Secret else text
        await ctx.patch(target, {"data": {key: value}})


def _report(outcome: Outcome[FieldExportStatus]) -> FieldExportStatus:
    found = [conditions.failure(outcome)] if outcome.error else list(outcome.status.conditions or ())
    stored = outcome.stored.conditions or ()
    return FieldExportStatus(conditions=conditions.dated([*found, *conditions.unsupported(outcome)], stored))

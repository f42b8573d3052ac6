"""ACK's behaviour, written once for every kind."""

from __future__ import annotations

import contextlib
import dataclasses
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import structs

from tenure import (
    AlreadyExists,
    Context,
    Controller,
    Failure,
    Inherited,
    Missing,
    Model,
    Namespace,
    Policy,
    Refused,
    Resource,
    Wait,
    controller,
    kind_of,
    replace,
    to_json,
)
from tenure.controllers.aws.ack import conditions
from tenure.controllers.aws.ack.adoption import Plan, ignored_fields, plan_for
from tenure.controllers.aws.ack.conditions import NameTaken, condition
from tenure.controllers.aws.ack.progress import Progress
from tenure.controllers.aws.connection.cloud import Login
from tenure.controllers.aws.connection.errors import AwsError, terminal, unchangeable
from tenure.controllers.aws.connection.logins import namespace_of, region_for
from tenure.controllers.aws.drivers import safeguards
from tenure.controllers.aws.drivers.driver import AwsDriver, Want
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.references import Resolver, Unresolved, has_references
from tenure.controllers.aws.models.annotations import (
    ADOPTED,
    ADOPTION_POLICY,
    DELETION_POLICY,
    READ_ONLY,
    allows_data_loss,
    is_true,
)
from tenure.controllers.aws.models.memo import MEMO, Memo
from tenure.controllers.aws.models.objects import AckResource, AckStatus, NamedConfigMap
from tenure.controllers.aws.models.role_selector import IAMRoleSelector
from tenure.controllers.aws.models.shapes import wire_name
from tenure.controllers.aws.models.tags import default_tags, user_tags

SLOT = "resource"


class Reconciler:
    """The controller of one kind, and its hooks."""

    def __init__(self, driver: AwsDriver[Any]) -> None:
        self._driver = driver
        self._options = driver.cloud.options

    def controller(self) -> Controller[Any]:
        driver, model = self._driver, self._driver.model
        linked = [*driver.links.targets(model), *driver.links.user_kinds(model)]
        return controller(
            model,
            name=f"{driver.service}-{kind_of(model).name.lower()}",
            finalizer=driver.finalizer,
            reads=[Namespace],
            may_read=[NamedConfigMap, IAMRoleSelector, *driver.reads, *linked],
            optional=driver.links.user_kinds(model),
            permissions=driver.permissions,
            drivers=[driver],
            serves=self._options.watches,
            shares_finalizer=True,
            inherit=self._inherit,
            policy=self._teardown_policy,
            report=conditions.report,
            workers=self._options.workers(kind_of(model).name),
            metrics=[driver.cloud.requests, driver.cloud.errors],
        )(self._reconcile)

    async def _reconcile(self, obj: AckResource, ctx: Context) -> AckStatus:
        driver = self._driver
        progress = Progress(driver, obj, ctx)
        plan = plan_for(obj, driver, ctx.origin(SLOT))
        policy: Policy = "observe" if plan.read_only else await self._deletion_policy(obj, ctx)
        recorded = ctx.recorded(SLOT, type(driver))
        login = await driver.login(obj, ctx, recorded.region if recorded else None)
        if login.selected_by:
            message = f"role {login.role}, by IAMRoleSelector {login.selected_by}"
            progress.note(condition(conditions.ROLE_SELECTED, "True", message, "Selected"))
        made, crosses = recorded if ctx.origin(SLOT) else None, self._options.enable_cross_namespace
        resolver = Resolver(driver.links, obj, ctx, cross_namespace=crosses, exists=bool(made))
        want = await self._want(obj, ctx, resolver, progress) if plan.enforces else None
        cannot_create = (
            driver.why_not_create(obj, want.spec, exists=bool(made)) if want and plan.creates else None
        )
        if want:
            site = self._site(login, obj, want.spec, made)
            want.memo.listed |= driver.listed(want.spec)
            safeguards.note_authors(driver, obj, want.spec, want.memo, origin=ctx.origin(SLOT))
            want.memo.adopted_by_ack = _adopted_by_ack(obj, ctx) and ctx.origin(SLOT) == "inherited"
            self._remember(ctx, want.memo)
        else:
            site = made or Site(region=login.region, key=await self._key_to_read(obj, plan, resolver))

        def on_seen(id: str, found: Found | None) -> None:
            progress.show(id, found, login)
            if found:
                self._write_back(obj, ctx, plan, found)
            if found and want:
                self._update_memo(want, dataclasses.replace(found, owner=obj), ctx.origin(SLOT))

        try:
            found = await ctx.external(
                SLOT,
                type(driver),
                site,
                want,
                policy=policy,
                adopt=plan.adopt,
                create=plan.creates and not cannot_create,
                on_seen=on_seen,
            )
        except Missing as missing:
            if missing.lost:
                raise await self._loss(missing, ctx, site, progress, login) from None
            kind = "read-only" if plan.read_only else "adopted"
            raise cannot_create or Missing(f"{kind} resource not found: {missing}") from None
        except AlreadyExists as taken:
            raise NameTaken(f"{taken}; to adopt it, set the annotation {ADOPTION_POLICY}") from None
        except (AwsError, Refused) as failure:
            if failure.permanent:
                # The code says that the spec is wrong, but the cause may be elsewhere, and may pass.
                ctx.wake_at(datetime.now(UTC) + timedelta(seconds=2 * self._options.aws_settle_seconds + 1))
            raise
        finally:
            if want:
                self._remember(ctx, want.memo)
        if want:
            self._advise(progress, want.spec, dataclasses.replace(found, memo=want.memo))
        if unusable := driver.failure(found):
            raise unusable
        if driver.late and plan.enforces:
            progress.note(condition(conditions.LATE_INITIALIZED, "True", "Late initialization successful"))
        if resolver.open:
            raise resolver.open[0]
        if plan.imports and not plan.read_only:
            raise Wait("Adopted", "the spec has been read from AWS", seconds=0)
        return progress.status

    async def _want(
        self, obj: AckResource, ctx: Context, resolver: Resolver, progress: Progress
    ) -> Want[Any]:
        try:
            spec = obj.spec or kind_of(obj).field_types["spec"]()
        except TypeError:
            raise terminal(
                "InvalidSpec", f"spec is missing, which only {ADOPTION_POLICY}=adopt allows"
            ) from None
        resolved = await resolver.resolve(spec)
        if has_references(spec):
            progress.note(condition(conditions.REFERENCES, "True"))
        if any(ref.namespace != obj.namespace for ref in self._driver.links.referred_by(obj)):
            progress.note(conditions.CROSSES_NAMESPACES)
        tags = default_tags(self._options.tag_templates, obj, self._driver.service)
        prepared = await self._driver.prepare(resolved, obj, ctx, exists=bool(ctx.origin(SLOT)))
        tags |= {tag.key: tag.value or "" for tag in obj.tags if tag.key}
        return Want(prepared, tags, Memo.of(obj), ignored_fields(obj, type(spec), self._driver))

    def _advise(self, progress: Progress, spec: Model, found: Found) -> None:
        kept, unlisted = safeguards.advice(self._driver, spec, found), self._driver.advice(spec, found)
        if kept or unlisted:
            message = "; ".join(filter(None, [unlisted, kept]))
            progress.note(
                condition(conditions.ADVISORY, "True", message, "SaferInAws" if kept else "NotListed")
            )

    def _update_memo(self, want: Want[Any], found: Found, origin: str | None) -> None:
        driver, memo = self._driver, want.memo
        safeguards.note_origin(memo, origin)
        if driver.busy(found):
            return
        safeguards.note_effect(driver, want.spec, found, memo)
        if memo.listed:
            memo.listed &= driver.listed(want.spec) | driver.listed(driver.spec_of(found, ()))
        if tracked := driver.tracked(want.spec):
            applied = driver.in_effect(want.spec, dataclasses.replace(found, memo=memo), origin)
            memo.sent |= {name: value for name, value in tracked.items() if name in applied}

    def _remember(self, ctx: Context, memo: Memo) -> None:
        ctx.amend(notes={MEMO: memo.text}, annotations=self._driver.annotations(memo))

    async def _loss(
        self, failure: Missing, ctx: Context, site: Site, progress: Progress, login: Login
    ) -> Failure:
        """The runtime's report, with what AWS still shows of the resource and the way to a restored one."""
        driver, id = self._driver, progress.id
        last = await ctx.consult("describe", type(driver), site, lambda at: driver.last_seen(at, id))
        if not last and not failure.ever_seen:
            return failure
        if last:
            progress.show(last.id, last, login)
        return Failure(
            "Vanished",
            (f"{driver.in_state(last)}. " if last else "")
            + f"{failure}. To use a restored one, delete this object, which deletes nothing in AWS, "
            f"and apply it again with the annotation {ADOPTION_POLICY}",
        )

    def _site(self, login: Login, obj: AckResource, spec: Model, made: Site | None) -> Site:
        given = self._create_only(obj.spec)
        before = made.made_with if made else given
        for name in sorted(given):  # A field that is left out asks for no change.
            if given[name] != before.get(name):
                raise unchangeable(name, before.get(name))
        # The recorded name stays, so that an edited one is reported instead of making a second resource.
        key = made.key if made and self._driver.by_name else self._driver.key(spec)
        return Site(region=login.region, key=key, made_with=before)

    async def _key_to_read(self, obj: AckResource, plan: Plan, resolver: Resolver) -> dict[str, str]:
        if plan.watched:
            return {"id": plan.watched}
        if plan.imports or obj.spec is None:
            return {}
        try:
            return self._driver.key(await resolver.resolve(obj.spec))
        except Unresolved:
            return self._driver.key(obj.spec)

    def _create_only(self, spec: Model | None) -> dict[str, Any]:
        if spec is None:
            return {}
        values = {wire_name(type(spec), name): getattr(spec, name) for name in self._driver.create_only}
        return {name: to_json(value) for name, value in values.items() if value}

    def _write_back(self, obj: AckResource, ctx: Context, plan: Plan, found: Found) -> None:
        """Puts into the object what adoption and late initialisation take from the resource."""
        driver = self._driver
        if plan.adopt and ctx.origin(SLOT) in ("adopted", "observed") and not is_true(obj, ADOPTED):
            ctx.amend(annotations={ADOPTED: "true"})
        if plan.imports:
            tags = user_tags(found.tags, self._options.tag_templates, self._options.ignore_tags)
            ctx.amend(
                spec=driver.as_spelled_in(obj.spec, driver.imported(driver.spec_of(found, tags)), found)
            )
            self._remember(ctx, structs.replace(Memo.of(obj), authors={}))
        elif plan.enforces and (empty := [name for name in driver.late if getattr(obj.spec, name) is None]):
            actual = driver.spec_of(found, ())
            ctx.amend(spec=replace(obj.spec, **{name: getattr(actual, name) for name in empty}))

    async def _inherit(self, obj: AckResource, ctx: Context) -> list[Inherited]:
        """ACK's whole record is its finalizer and the ID in the status."""
        driver, id = self._driver, obj.id
        key = driver.key(obj.spec) if obj.spec else {}
        if not driver.inherits_by_name:
            if not (obj.was_made or is_true(obj, ADOPTED)):
                # ACK's create may have been refused because somebody else has the name.
                ctx.event("NoRecordedID", "the status has no ID, so no resource is taken over", warning=True)
                return []
            key = driver.key(await driver.links.as_last_known(obj, ctx)) if obj.spec else {}
            if driver.needs_key and obj.spec and not key:
                raise Unresolved(
                    "a reference has no ID, which ACK's resource is found by; put the ID in its place"
                )
        if not id and is_true(obj, ADOPTED) and not (driver.needs_key and key):
            with contextlib.suppress(Failure):
                adoptee = driver.adoptee(obj)
                id, key = (None, {"id": adoptee}) if driver.by_name else (adoptee, key)
        if not (id or driver.needs_key):
            ctx.event(
                "NoRecordedID", "the status has no ID; a resource that ACK lost is not found", warning=True
            )
        policy: Policy = "observe" if is_true(obj, READ_ONLY) else await self._teardown_policy(obj, ctx)
        metadata = obj.status.ack_resource_metadata if obj.status else None
        region = metadata.region if metadata else region_for(obj, await namespace_of(obj, ctx), driver.cloud)
        site = Site(region=region, key=key, made_with=self._create_only(obj.spec))
        return [Inherited(SLOT, type(driver), site, id, policy)]

    async def _deletion_policy(self, obj: Resource, ctx: Context) -> Policy:
        key = f"{self._driver.service}.{DELETION_POLICY}"
        namespace = await namespace_of(obj, ctx)
        # The runtime holds a protected object back before it asks for a policy.
        flag = "retain" if self._options.deletion_policy == "retain" else "delete"
        default = namespace.metadata.annotations.get(key, flag)
        value = obj.metadata.annotations.get(DELETION_POLICY, default)
        if value not in ("delete", "retain") and not obj.deleting:
            raise terminal(
                "InvalidAnnotation",
                f"annotation {key} of {namespace.ref}: {value!r} is neither delete nor retain",
            )
        return "delete" if value == "delete" else "retain"

    async def _teardown_policy(self, obj: Resource, ctx: Context) -> Policy:
        """Only a clear `delete` deletes. It takes `ctx`, since a last edit to the namespace counts too."""
        if obj.metadata.annotations.get(READ_ONLY, "false").lower() != "false":
            return "retain"
        if isinstance(obj, AckResource) and not self._driver.is_deletable_by(obj):
            return "retain"
        # ACK vouches for what it adopted as for what it made, but only the maker may destroy data unasked.
        if _adopted_by_ack(obj, ctx) and self._driver.stateful and not allows_data_loss(obj):
            return "retain"
        return await self._deletion_policy(obj, ctx)


def _adopted_by_ack(obj: Resource, ctx: Context) -> bool:
    adopted = is_true(obj, ADOPTED) or Memo.of(obj).adopted_by_ack
    return adopted and ctx.origin(SLOT) in (None, "inherited")

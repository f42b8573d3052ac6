"""What the drivers of all kinds share: logging in, ownership, and what each error means."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from typing import Generic

from tenure import (
    Busy,
    Difference,
    Driver,
    Existing,
    Failure,
    Fix,
    Handle,
    Inventory,
    Meta,
    Namespace,
    PartlyListed,
    Present,
    Refused,
    Seen,
    Wait,
    kind_of,
)
from tenure.controllers.aws.connection.cloud import Aws, Cloud, Login
from tenure.controllers.aws.connection.errors import AwsError, InUse, terminal
from tenure.controllers.aws.connection.logins import DEFAULT_REGION, Reader, login_for
from tenure.controllers.aws.drivers import ignoring, safeguards
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.declared import DeclaredKind
from tenure.controllers.aws.drivers.importing import importable
from tenure.controllers.aws.drivers.kind import Found, P, Site
from tenure.controllers.aws.drivers.lag import RecentWrites
from tenure.controllers.aws.drivers.references import Links
from tenure.controllers.aws.drivers.states import among
from tenure.controllers.aws.models.annotations import PREFIX, READ_ONLY, REGION
from tenure.controllers.aws.models.memo import Memo, digest
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.tags import (
    MARKER,
    ORIGINAL,
    default_tags,
    marker_in,
    marker_key,
    tag_changes,
)
from tenure.controllers.aws.models.takeover import id_from_ack


@dataclasses.dataclass(frozen=True)
class Want(Generic[P]):
    spec: P
    """With IDs in place of references."""
    tags: Mapping[str, str]
    memo: Memo
    """Each write that AWS accepts is entered here, since a later one may fail."""
    ignored: tuple[ignoring.Path, ...] = ()
    """The fields that a create sends, and that no update changes."""


class AwsDriver(DeclaredKind[P], Driver[Site, Want[P] | None, Found]):
    """Manages the resource of one kind. A `want` of None changes nothing."""

    timeout = 300.0
    can_be_copied = True
    """Whether a restore or a clone of a stateful resource can bring its tags along."""

    def __init__(self, cloud: Cloud, links: Links) -> None:
        self.cloud = cloud
        self.links = links
        self.recheck_every = cloud.options.resync(kind_of(self.model).name)
        self.finalizer = f"finalizers.{kind_of(self.model).group}/{kind_of(self.model).name}"
        self.recent = RecentWrites(cloud.options.aws_settle_seconds / 5)

    async def login(self, obj: AckResource, reader: Reader, region: str | None) -> Login:
        """The object's login. Fails if its region or account is not the one that the resource is in."""
        held = self.finalizer in obj.metadata.finalizers
        metadata = obj.status.ack_resource_metadata if held and obj.status else None
        account = metadata.owner_account_id if metadata else None
        login = await login_for(obj, reader, self.cloud, self.service, account)
        place = ("region", region, login.region)
        if self.is_global:
            place = "partition", metadata.partition if metadata else None, login.partition
        for what, was, now in (place, ("account", account, login.account)):
            if was not in (None, now):
                raise terminal(
                    "RegionChanged" if what == "region" else "AccountChanged",
                    f"the resource is in {what} {was}, but annotations and flags now lead to {now}; "
                    "change them back",
                )
        return login

    async def account(self, at: Handle[Site]) -> str:
        login = (await self._aws(at)).login
        await self.cloud.log_in(login)
        return login.account

    async def find(self, at: Handle[Site]) -> Seen[Found]:
        aws, owner = await self._aws(at), await self._owner(at)
        acks = id_from_ack(owner, self.finalizer) if at.id else None
        with self._classifying_errors():
            matches = await self.search(aws, at, acks or at.id or at.site.key.get("id"))
            if at.deleting:
                matches = [
                    each for each in matches if not (self._is_dead(each) or self.goes_with_parent(each))
                ]
            else:
                for found in matches:
                    found.data.update(await self.read_more(aws, found))
                    found.data.update(await self.read_for(aws, owner, found))
        # While ACK had the object it removed our marker as drift. Its own record stands in until `update`.
        vouched = [found.id for found in matches if found.id == acks or found.made_with == at.marker]
        present = [
            Present(
                found.id, found, marker=marker_in(found.tags) or (at.marker if found.id in vouched else None)
            )
            for found in matches
        ]
        # Somebody's copy of a stateful resource can be busy for hours.
        for each in [p for p in present if self.stateful and p.id == at.id] or present:
            if doing := self.busy(each.resource):
                return Busy(f"{each.id} {doing}", next((p for p in present if p.id == at.id), each))
        return present

    async def create(self, at: Handle[Site], want: Want[P] | None) -> str:
        assert want is not None
        return await self.send_create(at, want, {**want.tags, MARKER: at.marker})

    async def send_create(self, at: Handle[Site], want: Want[P], tags: Mapping[str, str]) -> str:
        with Refused.if_nothing_changed(), self._classifying_errors():
            id = await self.make(await self._aws(at), want.spec, tags, at.token)
        want.memo.sent = self.tracked_by_create(want.spec)
        return id

    def fixes(self, at: Handle[Site], want: Want[P] | None, found: Found) -> Iterator[Fix]:
        if want is None:
            return
        for each in self._changes(at, want, found):
            yield Fix(
                each.differences,
                functools.partial(self._send, at, want, found, each),
                alone=each.alone,
                operation=each.operation,
            )

    async def _send(self, at: Handle[Site], want: Want[P], found: Found, update: AwsFix) -> None:
        aws, generation = await self._aws(at), (await self._owner(at)).metadata.generation
        applied = {name: self.tracked(want.spec)[name] for name in update.applies}
        write = at.marker, found.id, generation, digest([repr(update.differences), applied])
        if write in self.recent:
            want.memo.sent |= applied  # An edit of the object may have kept the memo from being stored.
            fields = ", ".join(dict.fromkeys(each.field for each in update.differences))
            raise Wait("NotVisibleYet", f"{found.id} does not show the change to {fields} yet")
        with self._classifying_errors():
            await update.send(aws)
        want.memo.sent |= applied
        if self.lags:
            self.recent.add(write)

    async def mark(self, at: Handle[Site], found: Found) -> None:
        self._check_writable(found)
        own = default_tags(self.cloud.options.tag_templates, await self._owner(at), self.service)
        own |= {ORIGINAL: digest(found.id)} if self._notes_original else {}
        tags = {key: own[key] for key in own if self._comes_with_marker(key, found) and not at.deleting}
        await self.retag(await self._aws(at), found, tags | {marker_key(found.tags): at.marker}, ())

    async def delete(self, at: Handle[Site], found: Found) -> None:
        # Read the users first, so that a user deleted during the request still triggers a reconcile.
        users, aws = await self.links.users(self.model, at), await self._aws(at)
        self._check_writable(found)
        self.check_users(users)
        if not at.owner.name and self._notes_original and found.tags.get(ORIGINAL) != digest(found.id):
            raise Failure("MayBeCopy", f"{found.id} may be a restored or cloned copy; delete it by hand")
        if (owner := await self._owner(at)).metadata.uid:
            memo = Memo.of(owner)
            memo.listed |= self.listed(owner.spec) if owner.spec else set()
            turned_off = safeguards.turned_off(self, owner, memo)
            found = dataclasses.replace(found, owner=owner, memo=memo, turned_off=turned_off)
        try:
            await self.remove(aws, found)
        except AwsError as error:
            if error.code in self.in_use:
                await self.after_refusal(aws, at, found)
                raise InUse(error, [user.ref for user in users]) from None
            if error.code in self.not_found:
                # It was just seen, so this may be eventual consistency. The next `find` decides.
                raise Wait("NotVisibleYet", str(error)) from None
            raise

    async def last_seen(self, at: Handle[Site], id: str | None) -> Found | None:
        return await self.remains(await self._aws(at), id) if id else None

    async def marked(self, at: Handle[Site]) -> list[Present[Found]]:
        return self._marked_among(at, *await self.with_marker(await self._aws(at)))

    def _marked_among(
        self, at: Handle[Site], listed: Sequence[Found], unreadable: Sequence[str]
    ) -> list[Present[Found]]:
        markers = [(found, marker_in(found.tags) or found.made_with or "") for found in listed]
        ours = [
            Present(found.id, found, marker=marker)
            for found, marker in markers
            if marker.startswith(at.marker) and not self._is_dead(found)
        ]
        if unreadable:
            raise PartlyListed("; ".join(unreadable), ours)
        return ours

    async def existing(
        self, at: Handle[Site], wanted: Callable[[Mapping[str, str]], bool]
    ) -> Sequence[Callable[[], Awaitable[Existing | None]]]:
        return await importable(self, self.links, await self._aws(at), at, wanted)

    async def sites(self, cluster: Inventory) -> list[tuple[str, Site]]:
        """Each namespace may lead to an account and a region of its own."""
        return [
            (namespace.name, Site(region=region))
            for namespace in await cluster.list(Namespace)
            for region in (self.cloud.options.region, namespace.metadata.annotations.get(DEFAULT_REGION))
            if region
        ]

    def backend(self, site: Site) -> Hashable:
        return "global" if self.is_global else site.region

    def same_place(self, recorded: Site, site: Site) -> bool:
        return self.is_global or recorded.region == site.region

    async def close(self) -> None:
        await self.cloud.close()

    def _changes(self, at: Handle[Site], want: Want[P], found: Found) -> Iterator[AwsFix]:
        found, state = dataclasses.replace(found, memo=want.memo), self.state(found.data)
        if want.ignored:
            spec = ignoring.with_actual_values(want.spec, self.spec_of(found, ()), want.ignored)
            want = dataclasses.replace(want, spec=spec)
        # A failed resource may lack what it was asked to have.
        if not among(state, self.states.failed):
            self.check_fixed(want.spec, found)
        if self.has_tags:
            yield from self._tag_changes(at, want, found)
        else:
            self._check_writable(found)  # No `mark` has refused it.
        if not self.states.freezes(state):
            yield from self.changes(safeguards.enforced(self, want.spec, found), found)

    def _tag_changes(self, at: Handle[Site], want: Want[P], found: Found) -> Iterator[AwsFix]:
        tags = {**want.tags, marker_key(found.tags): at.marker}
        tags |= {ORIGINAL: digest(found.id)} if self._notes_original else {}
        put, remove = tag_changes(found.tags, tags, self.cloud.options.ignore_tags)
        if want.ignored:
            ours = marker_key(found.tags), ORIGINAL
            put = {k: v for k, v in put.items() if k in ours or not self._ignores_tag(want, k)}
            remove = [key for key in remove if not self._ignores_tag(want, key)]
        if keys := [*put, *remove]:
            if marker_key(found.tags) in put:
                keys = [key for key in keys if not self._comes_with_marker(key, found)]
            shown = [Difference(f"{self.tags_field}[{k}]", found.tags.get(k), put.get(k)) for k in keys]
            yield AwsFix(shown, lambda aws: self.retag(aws, found, put, remove))

    def _comes_with_marker(self, key: str, found: Found) -> bool:
        """Adding the controller's own tags is part of an adoption, and no update."""
        is_own = key == ORIGINAL or (key.startswith(PREFIX) and key in self.cloud.options.tag_templates)
        return is_own and key not in found.tags

    def _ignores_tag(self, want: Want[P], key: str) -> bool:
        tag = (*(ignoring.path_in(type(want.spec), self.tags_field) or ()), key)
        return any(tag[: len(path)] == path for path in want.ignored)

    @property
    def _notes_original(self) -> bool:
        return self.stateful and self.can_be_copied

    def _is_dead(self, found: Found) -> bool:
        return among(self.state(found.data), self.states.dead)

    def _check_writable(self, found: Found) -> None:
        if self.belongs_to_aws(found):
            raise terminal("OwnedByAws", f"{found.id} belongs to AWS; use it with the annotation {READ_ONLY}")

    async def _aws(self, at: Handle[Site]) -> Aws:
        return Aws(self.cloud, self.service, await self.login(await self._owner(at), at, at.site.region))

    async def _owner(self, at: Handle[Site]) -> AckResource:
        # An object that cannot be decoded must stay deletable. The recorded account still guards it.
        with contextlib.suppress(Failure):
            if owner := await at.get(self.model, at.owner.name):
                return owner
        # Without an object, as in a sweep, the site gives the region.
        notes = {REGION: at.site.region}
        return self.model(metadata=Meta(name=at.owner.name, namespace=at.owner.namespace, annotations=notes))

    @contextlib.contextmanager
    def _classifying_errors(self) -> Iterator[None]:
        try:
            yield
        except AwsError as error:
            error.permanent |= error.changed_nothing and self.is_terminal(error)
            raise

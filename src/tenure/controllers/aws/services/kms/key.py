"""Key."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterator, Mapping, Sequence

from tenure import Context, Failure, Handle, Problem, Tagged, kind_of, note_of, replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import AwsError, not_empty
from tenure.controllers.aws.drivers.changes import AwsFix, change
from tenure.controllers.aws.drivers.comparing import covers, same_policy
from tenure.controllers.aws.drivers.declared import Read, TagCalls
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.drivers.references import wait_for
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import Tag, marker_in, tags_of
from tenure.controllers.aws.services.kms.generated import KeySpec, KeyStatus, KeyTag

WINDOW = "kms.services.k8s.aws/pending-window-in-days"

_USED_BY = "kms.services.k8s.aws/tenure-used-by"
"""A note: the first object that was seen to encrypt with the key."""
_GONE = "PendingDeletion", "PendingReplicaDeletion"
_UNUSABLE = "disabled", "pendingimport", "unavailable"
_REMEMBERED_SECONDS = 600.0


@resource(api_version_of("kms"))
class Key(AckResource):
    """A KMS key. Deleting the object schedules the deletion of an unused key, for 30 days later."""

    id_field = "key_id"
    spec: KeySpec | None = None
    status: KeyStatus | None = None

    @property
    def tags(self) -> Sequence[Tag]:
        return [Tag(key=tag.tag_key, value=tag.tag_value) for tag in self.spec.tags] if self.spec else ()

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if _window(self) is None:
            yield Problem(f"annotation {WINDOW}", "it is not a number from 7 to 30")


class Keys(NamedDriver[KeySpec]):
    model = Key
    service, adoption_key, arn_key = "kms", "keyID", "Arn"
    stateful, by_name, adopts_by_id, found_again = True, False, True, Tagged
    gets, lists = ("DescribeKey", "KeyId", "KeyMetadata"), ("ListKeys", "Keys", "KeyId")
    creates = "CreateKey", "KeyMetadata"
    tag_calls, indexed_as = TagCalls("TagResource", "UntagResource", "KeyId", "ListResourceTags"), "kms:key"
    id_keys = named_by = ("KeyId",)
    not_found = ("NotFoundException",)
    terminal_codes = (
        "MalformedPolicyDocumentException",
        "ValidationException",
        "UnsupportedOperationException",
    )
    state_key, states = (
        "KeyState",
        States(busy=("creating", "updating"), waiting=_UNUSABLE, changeable=_UNUSABLE),
    )
    further = {
        "Policy": Read("GetKeyPolicy", "Policy"),
        "EnableKeyRotation": Read(
            "GetKeyRotationStatus",
            "KeyRotationEnabled",
            ("UnsupportedOperationException", "KMSInvalidStateException"),
        ),
    }
    updates = {"UpdateKeyDescription": ("description",)}
    fixed = "custom_key_store_id", "key_spec", "key_usage", "multi_region", "origin"
    safeguards = ("enable_key_rotation",)

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        if id:
            return await super().search(aws, at, id)
        ids = [id for id in await self.names(aws) if await self._marker_of(aws, id) == at.marker]
        return [found for id in ids if (found := await self.read(aws, id))]

    async def _marker_of(self, aws: Aws, id: str) -> str | None:
        """KMS cannot search by tag. Its answers are remembered, or each new key would read all."""
        read_at, marker = self._markers.get((aws.login, id), (None, None))
        if read_at is not None and time.monotonic() - read_at < _REMEMBERED_SECONDS:
            return marker
        try:
            found = await self.read(aws, id)
        except AwsError as error:
            if error.code != "AccessDeniedException":
                raise
            self._markers[aws.login, id] = time.monotonic(), None
            return None
        marker = marker_in(found.tags) if found else None
        # A new key may be listed before it can be read, and be read before it shows its tags.
        age = time.time() - found.data["CreationDate"].timestamp() if found else 0
        if marker or age > self.identity.settles_within:
            self._markers[aws.login, id] = time.monotonic(), marker
        return marker

    @functools.cached_property
    def _markers(self) -> dict[tuple[Login, str], tuple[float, str | None]]:
        return {}

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        self._markers.pop((aws.login, found.id), None)
        await super().retag(aws, found, put, remove)

    async def read(self, aws: Aws, name: str) -> Found | None:
        """A key that is scheduled for deletion counts as gone."""
        data = await self.description(aws, "DescribeKey", "KeyMetadata", KeyId=name)
        if not data or data["KeyState"] in _GONE:
            return None
        return (
            Found(data["KeyId"], {}, data) if data["KeyManager"] == "AWS" else await self.with_tags(aws, data)
        )

    async def with_tags(self, aws: Aws, data: Data) -> Found:
        tags = await aws.all("ListResourceTags", "Tags", KeyId=data["KeyId"])
        return Found(data["KeyId"], tags_of({"Tags": tags}), data)

    async def remains(self, aws: Aws, id: str) -> Found | None:
        data = await self.description(aws, "DescribeKey", "KeyMetadata", KeyId=id)
        return Found(id, {}, data) if data and data["KeyState"] in _GONE else None

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data["KeyManager"] == "AWS")

    def tags_for_spec(self, tags: tuple[Tag, ...]) -> object:
        return [KeyTag(tag_key=tag.key, tag_value=tag.value) for tag in tags]

    def status_with(self, id: str) -> KeyStatus:
        return KeyStatus(key_id=id)

    def imported(self, spec: KeySpec) -> KeySpec:
        return replace(spec, enable_key_rotation=spec.enable_key_rotation or None)

    def changes(self, spec: KeySpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        if spec.policy and not same_policy(spec.policy, found.data["Policy"]):
            bypass = spec.bypass_policy_lockout_safety_check
            send = self.call(
                found,
                "PutKeyPolicy",
                PolicyName="default",
                Policy=spec.policy,
                BypassPolicyLockoutSafetyCheck=bypass,
            )
            yield change("policy", found.data["Policy"], spec.policy, send)
        want, have = spec.enable_key_rotation, found.data["EnableKeyRotation"]
        if not covers(want, have) and found.data["KeyState"] == "Enabled":
            send = self.call(found, "EnableKeyRotation" if want else "DisableKeyRotation")
            yield change("enableKeyRotation", have, want, send)

    async def prepare(self, spec: KeySpec, obj: AckResource, ctx: Context, *, exists: bool) -> KeySpec:
        """A snapshot or a retained resource outlives its object, and may hold no grant to show for it."""
        if not note_of(obj, _USED_BY):
            users = await self.links.referring_to(obj, ctx)
            # An Alias or a Grant has no data.
            if storing := [user for user in users if kind_of(user).group != kind_of(obj).group]:
                ctx.amend(notes={_USED_BY: str(storing[0].ref)})
        return spec

    def check_users(self, users: Sequence[AckResource]) -> None:
        wait_for(users, "KMS would let the key go while it still encrypts their data")

    async def remove(self, aws: Aws, found: Found) -> None:
        if (days := _window(found.owner)) is None:
            raise Failure("InvalidAnnotation", f"annotation {WINDOW} is not a number from 7 to 30")
        if not allows_data_loss(found.owner) and (why := await _why_needed(aws, found)):
            raise not_empty(why)
        await aws("ScheduleKeyDeletion", KeyId=found.id, PendingWindowInDays=days)


async def _why_needed(aws: Aws, key: Found) -> str | None:
    """None only if KMS knows the key to be unused. It records a use late, so other signs count too."""
    if key.owner and (user := note_of(key.owner, _USED_BY)):
        return f"{user} has used the key, and any data or snapshot that it left needs the key"
    # A volume, a database or a table holds a grant for as long as it needs the key.
    if await aws.all("ListGrants", "Grants", KeyId=key.id):
        return "the key still has grants, so something may need it to read its data"
    if key.data["KeySpec"] != "SYMMETRIC_DEFAULT" and key.data["KeyUsage"] in (
        "ENCRYPT_DECRYPT",
        "KEY_AGREEMENT",
    ):
        return "data may have been encrypted with the public key, which KMS does not see"
    usage = await aws.unless(["AccessDeniedException"], "GetKeyLastUsage", KeyId=key.id)
    if usage is None:
        return "nothing tells whether the key has been used, since kms:GetKeyLastUsage is denied"
    if usage.get("KeyLastUsage"):
        return "the key has been used, so something may need it to read its data"
    if usage["TrackingStartDate"] > usage["KeyCreationDate"]:
        return "the key is older than KMS's record of its use, so something may need it to read its data"
    return None


def _window(obj: AckResource | None) -> int | None:
    text = obj.metadata.annotations.get(WINDOW, "30") if obj else "30"
    return int(text) if text in map(str, range(7, 31)) else None

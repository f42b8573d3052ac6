"""A cluster that may also be sent dry runs and access reviews, to learn who refuses a deletion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import msgspec

from tenure.doctor.sources.fields import value
from tenure.doctor.sources.live import Live
from tenure.doctor.sources.source import Item, Operation
from tenure.kube.client.api import MERGE_PATCH, METADATA
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Ref

_DRY_RUN = {"dryRun": "All"}
_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
_NO_RIGHT = "cannot {} resource"


class Probing(Live):
    probing = True

    async def probe(self, item: Item, operation: Operation) -> str:
        meta, what = item.meta, f"dry runs on {item.kind.crd_name}"
        if not await self._honours_dry_runs(item):
            self.mark_unread(what, "not sent, because an extension API server might carry one out")
            return ""
        path = item.kind.path(meta.namespace, meta.name)
        try:
            if operation == "DELETE":
                # The API server ignores the query of a DELETE that has a body.
                options = {"dryRun": ["All"], "preconditions": {"uid": meta.uid}}
                await self._client.send("DELETE", path, options, params=_DRY_RUN, accept=METADATA)
            else:
                patch = {"metadata": {"uid": meta.uid, "finalizers": None}}
                await self._client.send(
                    "PATCH", path, patch, params=_DRY_RUN, content_type=MERGE_PATCH, accept=METADATA
                )
        except ApiError as error:
            if error.code == 403 and _NO_RIGHT.format("delete" if operation == "DELETE" else "patch") in str(
                error
            ):
                self.mark_unread(what, "forbidden")
            elif error.code in (401, 429):
                self.mark_unread(what, str(error))
            # Otherwise the object has gone or been replaced meanwhile.
            elif not (error.object_missing or error.reason == "Conflict"):
                return str(error)
        except TenureError as error:
            self.mark_unread(what, str(error))
        return ""

    async def review(self, user: str, groups: Sequence[str], request: Mapping[str, str]) -> bool | None:
        async def ask() -> bool | None:
            spec = {"user": user, "groups": groups, "resourceAttributes": request}
            try:
                reply = await self._client.send("POST", _REVIEWS, {"spec": spec})
            except TenureError as error:
                self.mark_unread("subjectaccessreviews.authorization.k8s.io", self._why(error))
                return None
            return value(msgspec.json.decode(reply), "status.allowed") is True

        return await self.once(("review", user, *request.items()), ask)

    async def _honours_dry_runs(self, item: Item) -> bool:
        """kube-apiserver honours them for its own kinds and for those of CRDs. Other servers may not."""
        crd = Ref("apiextensions.k8s.io", "CustomResourceDefinition", "", item.kind.crd_name)
        service = Ref("apiregistration.k8s.io", "APIService", "", f"{item.kind.version}.{item.kind.group}")
        if found := await self.peek(service):
            body = await self.body(found)
            return bool(body) and not value(body, "spec.service")
        return "." not in item.kind.group or await self.peek(crd) is not None

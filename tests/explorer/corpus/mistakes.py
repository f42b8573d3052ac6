"""Each mistake: the edit that plants it, the incident in which it does harm, and that harm."""

import textwrap
from collections.abc import Callable
from typing import NamedTuple

from tests.explorer.corpus import incidents as when
from tests.explorer.corpus.programs import GO, KOPF, MIRRORED, SCAFFOLD, TENURE, Program


class Mistake(NamedTuple):
    name: str
    program: Program
    incident: Callable
    harm: str
    likely: str
    """Part of the ID of the plans to try first. It saves time, and does not change the score."""
    edits: list[tuple[str, str]]


def caught(line, indent, handler, error="Exception"):
    """The edit that puts one line of Python into a `try`."""
    block = f"try:\n    {line}\nexcept {error}:\n{textwrap.indent(handler, '    ')}"
    return line, textwrap.indent(block, " " * indent).lstrip()


def importing(name):
    return "    Absent,\n", f"    Absent,\n    {name},\n"


LIST_BUCKETS = 'buckets = await self.http.request("GET", "buckets", query={"tag": at.marker})'
MAKE_BUCKET = 'made = await self.http.request("POST", "buckets", body=body, creates=True)'
BY_TAG = 'query={"tag": at.marker}'
FOUND = "return [present(widget) for widget in found] or Absent()"
CREATE = 'return present(await self.http.request("POST", "widgets", body=body, creates=True))'
UPDATE = 'await self.http.request("PATCH", ["widgets", found.id], body={"size": want})'
DELETE = 'await self.http.request("DELETE", ["widgets", found.id])'
IDENTITY = "identity = Tagged(settles_within=30)"
CLIENT = 'self.http = HttpClient(url, name="the store")'
ASK = 'stored = await ctx.external("widget", Widgets, Site(), widget.spec.size)'
NEXT_LINE = "\n        "

IN_DRIVERS = [
    Mistake(
        "error-is-absence",
        SCAFFOLD,
        when.lookup_fails_at_teardown,
        "leak",
        "aged@3:all+error-500@3:provider.GET",
        [caught(LIST_BUCKETS, 8, "return Absent()")],
    ),
    Mistake(
        "any-4xx-is-absence",
        SCAFFOLD,
        when.lookup_is_throttled_at_teardown,
        "leak",
        "error-429@3:provider.GET",
        [
            importing("HttpError"),
            caught(
                LIST_BUCKETS,
                8,
                "if 400 <= (e.status or 0) < 500:\n    return Absent()\nraise",
                "HttpError as e",
            ),
        ],
    ),
    Mistake(
        "error-is-refusal",
        SCAFFOLD,
        when.create_times_out_and_lands,
        "duplicate",
        "late@1:provider.POST",
        [importing("Refused"), caught(MAKE_BUCKET, 8, "raise Refused(str(e)) from e", "Exception as e")],
    ),
    Mistake(
        "create-retries",
        TENURE,
        when.reply_to_the_create_is_lost,
        "duplicate",
        "reply-lost@1:provider.POST",
        [importing("HttpError"), caught(CREATE, 8, CREATE, "HttpError")],
    ),
    Mistake(
        "marker-from-the-request",
        TENURE,
        when.ordinary_life,
        "foreign",
        "clean",
        [
            (BY_TAG, 'query={"tag": at.marker, "name": at.owner.name}'),
            (FOUND, FOUND.replace("present(widget)", 'present(widget | {"tag": at.marker})')),
        ],
    ),
    Mistake(
        "finds-by-id-only",
        TENURE,
        when.crash_at_the_create,
        "duplicate",
        "crash-after@1:provider.POST",
        [(BY_TAG, 'query={"id": at.id or "none"}')],
    ),
    Mistake(
        "names-are-not-unique",
        TENURE,
        when.create_times_out_and_lands,
        "duplicate",
        "late@1:provider.POST",
        [importing("Named"), (IDENTITY, IDENTITY.replace("Tagged", "Named"))],
    ),
    Mistake(
        "token-is-not-sent",
        TENURE,
        when.create_times_out_and_lands,
        "duplicate",
        "late@1:provider.POST",
        [importing("Idempotent"), (IDENTITY, IDENTITY.replace("Tagged", "Idempotent"))],
    ),
    Mistake(
        "tags-after-creating",
        TENURE,
        when.crash_at_the_create,
        "duplicate",
        "crash-after@1:provider.POST",
        [
            (
                CREATE,
                'made = await self.http.request("POST", "widgets", body={"size": want}, creates=True)'
                f'{NEXT_LINE}await self.http.request("PATCH", ["widgets", made["id"]], body=body)'
                f"{NEXT_LINE}return present(made | body)",
            )
        ],
    ),
    Mistake(
        "takes-the-newest-match",
        TENURE,
        when.somebody_clones_the_widgets,
        "leak",
        "cloned@",
        [(FOUND, FOUND.replace("in found", "in found[-1:]"))],
    ),
    Mistake(
        "deletes-by-tag",
        TENURE,
        when.somebody_clones_the_widgets,
        "destroyed",
        "cloned@2",
        [(DELETE, f"for found in await self.find(at):{NEXT_LINE}    {DELETE}")],
    ),
    Mistake(
        "remembers-the-delete",
        TENURE,
        when.delete_fails,
        "leak",
        "error-500@3:provider.DELETE",
        [
            (CLIENT, f"{CLIENT}{NEXT_LINE}self.deleted = set()"),
            (DELETE, f"self.deleted.add(found.id){NEXT_LINE}{DELETE}"),
            (FOUND, FOUND.replace("in found", 'in found if widget["id"] not in self.deleted')),
        ],
    ),
    Mistake(
        "remembers-the-update",
        TENURE,
        when.update_fails,
        "stuck",
        "error-500@2:provider.PATCH",
        [
            (CLIENT, f"{CLIENT}{NEXT_LINE}self.sent = {{}}"),
            (UPDATE, f"self.sent[found.id] = want{NEXT_LINE}{UPDATE}"),
            ("if found.size != want", "if self.sent.get(found.id, found.size) != want"),
        ],
    ),
    Mistake(
        "first-page-is-the-list",
        MIRRORED,
        when.somebody_clones_the_widgets,
        "stuck",
        "cloned@",
        [("itertools.count(1)", "[1]")],
    ),
    Mistake(
        "login-is-not-in-the-site",
        MIRRORED,
        when.login_is_deleted_first,
        "stuck",
        "deleted-first@1:Secret",
        [
            ("login: SecretRef", "login: str"),
            ('SecretRef(name="login")', '"login"'),
            ("at.secret(at.site.login)", "at.need(Secret, at.site.login)"),
            ("policy=policy)", "policy=policy, reads=[Secret])"),
            importing("Secret"),
        ],
    ),
]

IN_FUNCTIONS = [
    Mistake(
        "every-error-is-final",
        TENURE,
        when.update_fails,
        "stuck",
        "error-500@2:provider.PATCH",
        [
            importing("Failure"),
            importing("Wait"),
            caught(
                ASK,
                4,
                'if isinstance(e, Wait):\n    raise\nraise Failure("Store", str(e), permanent=True)',
                "Exception as e",
            ),
        ],
    ),
    Mistake(
        "slot-named-by-uid",
        TENURE,
        when.restored_from_a_backup,
        "stuck",
        "restore@1:status",
        [(ASK, ASK.replace('"widget"', 'f"widget-{widget.metadata.uid[:8]}"'))],
    ),
    Mistake(
        "slot-name-in-memory",
        TENURE,
        when.restart,
        "stuck",
        "crash-after@2:provider.PATCH",
        [
            ("from tenure import (", "import secrets\n\nfrom tenure import ("),
            (CLIENT, f"{CLIENT}{NEXT_LINE}Widgets.slots = {{}}"),
            (
                ASK,
                ASK.replace('"widget"', 'Widgets.slots.setdefault(widget.ref, f"w-{secrets.token_hex(4)}")'),
            ),
        ],
    ),
    Mistake(
        "returns-early-when-done",
        TENURE,
        when.restart,
        "destroyed",
        "clean",
        [
            (IDENTITY, f"{IDENTITY}\n    stateful = False"),
            (
                ASK,
                "if widget.status.widget and widget.status.widget.size == widget.spec.size:"
                f"{NEXT_LINE}return widget.status\n    {ASK}",
            ),
        ],
    ),
    Mistake(
        "policy-from-the-status",
        MIRRORED,
        when.retained_and_deleted_at_once,
        "destroyed",
        "edit-then-delete@",
        [("return widget.spec.policy", "return widget.status.policy")],
    ),
]

KOPF_DELETE = """await call("DELETE", f"/widgets/{stored['id']}")"""
KOPF_FIND = 'return await call("GET", "/widgets", params={"tag": tag_of(meta)})'
KOPF_ON_DELETE = "@kopf.on.delete(*WIDGETS, **RETRY)"
FROM_STATUS = '[status["widget"]] if "widget" in status else []'

IN_KOPF = [
    Mistake(
        "kopf-delete-swallows-errors",
        KOPF,
        when.delete_fails,
        "leak",
        "error-500@3:provider.DELETE",
        [caught(KOPF_DELETE, 8, "pass")],
    ),
    Mistake(
        "kopf-error-is-absence",
        KOPF,
        when.lookup_fails_at_teardown,
        "leak",
        "error-500@3:provider.GET",
        [caught(KOPF_FIND, 4, "return []")],
    ),
    Mistake(
        "kopf-deletes-by-status",
        KOPF,
        when.deleted_after_a_crash_at_the_create,
        "leak",
        "crash-delete@1",
        [("for stored in await find(meta):", f"for stored in {FROM_STATUS}:")],
    ),
    Mistake(
        "kopf-creates-by-status",
        KOPF,
        when.crash_at_the_create,
        "duplicate",
        "crash-after@1:provider.POST",
        [("found = await find(meta)", f"found = {FROM_STATUS}")],
    ),
    Mistake(
        "kopf-has-no-finalizer",
        KOPF,
        when.deleted_after_a_crash_at_the_create,
        "leak",
        "crash-delete@1",
        [(KOPF_ON_DELETE, KOPF_ON_DELETE.replace("**", "optional=True, **"))],
    ),
    Mistake(
        "kopf-delete-gives-up",
        KOPF,
        when.delete_fails,
        "leak",
        "error-500@3:provider.DELETE",
        [(KOPF_ON_DELETE, KOPF_ON_DELETE.replace("**", "errors=kopf.ErrorsMode.PERMANENT, **"))],
    ),
    Mistake(
        "kopf-tags-with-the-uid",
        KOPF,
        when.restored_from_a_backup,
        "duplicate",
        "restore@1:status",
        [("f\"{meta['namespace']}.{meta['name']}\"", 'meta["uid"]')],
    ),
]

GO_HOLD = """\tif patch := guarded(widget); controllerutil.AddFinalizer(widget, finalizer) {
\t\tif err := r.Patch(ctx, widget, patch); err != nil {
\t\t\treturn err
\t\t}
\t}
"""
GO_DONE = "\tif err != nil || widget.Status.Widget == stored {\n"
GO_DELETE = """"/widgets/"+stored.ID, nil, nil); err != nil {\n\t\t\treturn err"""
GO_FIND = "\tfound, err := r.find(ctx, widget)\n\tif err != nil {\n\t\treturn err\n\t}\n"
GO_LET_GO = "client.IgnoreNotFound(r.Patch(ctx, widget, patch))"

IN_GO = [
    Mistake(
        "go-finalizer-comes-late",
        GO,
        when.deleted_after_a_crash_at_the_create,
        "leak",
        "crash-delete@1",
        [(GO_HOLD, ""), (GO_DONE, GO_HOLD + GO_DONE)],
    ),
    Mistake(
        "go-finalizer-goes-early",
        GO,
        when.delete_fails,
        "leak",
        "error-500@3:provider.DELETE",
        [
            (f"return {GO_LET_GO}", "return nil"),
            (GO_FIND + "\tfor _", f"\tif err := {GO_LET_GO}; err != nil {{ return err }}\n{GO_FIND}\tfor _"),
        ],
    ),
    Mistake(
        "go-delete-only-logs",
        GO,
        when.delete_fails,
        "leak",
        "error-500@3:provider.DELETE",
        [(GO_DELETE, GO_DELETE.replace("return err", 'ctrl.Log.Error(err, "cannot delete")'))],
    ),
    Mistake(
        "go-clears-all-finalizers",
        GO,
        when.another_party_holds_the_object,
        "foreign",
        "held@",
        [(f"return {GO_LET_GO}", f"widget.SetFinalizers(nil)\n\treturn {GO_LET_GO}")],
    ),
    Mistake(
        "go-ignores-a-failed-lookup",
        GO,
        when.lookup_fails_at_an_update,
        "duplicate",
        "error-500@2:provider.GET",
        [(GO_FIND + "\tstored :=", "\tfound, err := r.find(ctx, widget)\n\tstored :=")],
    ),
    Mistake(
        "go-never-retries",
        GO,
        when.update_fails,
        "stuck",
        "error-500@2:provider.PATCH",
        [
            (
                "return ctrl.Result{}, r.ensure(ctx, widget)",
                "_ = r.ensure(ctx, widget)\n\treturn ctrl.Result{}, nil",
            )
        ],
    ),
]

MISTAKES = [*IN_DRIVERS, *IN_FUNCTIONS, *IN_KOPF, *IN_GO]

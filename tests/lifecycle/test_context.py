"""Reads, guards and children, through a controller that has no external resource."""

import pytest

from tenure import (
    ConfigMap,
    Meta,
    Model,
    Owned,
    OwnerReference,
    Resource,
    Secret,
    Status,
    TenureError,
    Wait,
    controller,
    resource,
)
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import (
    as_restored,
    finalizers,
    remove_by_force,
    set_finalizers,
    wait_for_event,
    wait_for_reason,
    wait_until_gone,
)

PROTECT, OTHER = "example.com/protect", "example.com/hold"


class NoteSpec(Model):
    uses: str | None = None
    children: tuple[str, ...] = ()
    secret: bool = False
    fail: bool = False
    count: int | None = None


class NoteStatus(Status):
    peers: int = 0


@resource("notes.tenure.dev/v1")
class Note(Resource):
    spec: NoteSpec = NoteSpec()
    status: NoteStatus = NoteStatus()


async def describe_note(note, ctx):
    status = NoteStatus(peers=len(await ctx.list(ConfigMap, labels={"peer-of": note.name})))
    ctx.publish(status)
    source = await ctx.uses(ConfigMap, note.spec.uses) if note.spec.uses else None
    if note.spec.fail:
        raise TenureError("cannot go on") from OSError("the disk is on fire")
    for name in note.spec.children:
        await ctx.owns(ConfigMap(metadata=Meta(name=name), data=source.data if source else {"a": "b"}))
    if note.spec.secret:
        await ctx.owns(Secret(metadata=Meta(name=note.name), data={"password": b"swordfish"}))
    return status


def note_controller(**options):
    owns = [Owned(ConfigMap, finalizer=PROTECT), Secret]
    return controller(Note, uses=[ConfigMap], owns=owns, **options)(describe_note)


@pytest.fixture
def start(kube, proxy):
    """Timers are stretched, so that only the right wake-up can bring a pass in time."""
    kube.install_crds(Note)
    started = []

    def run(time_scale=1.5, **options):
        settings = Settings(namespace=kube.namespace, time_scale=time_scale)
        started.append(Running([note_controller(**options)], proxy.kubeconfig, settings))
        return started[-1]

    yield run
    for running in started:
        running.stop()


def note(kube, name="n", reason="Ready", **spec):
    kube.apply(Note(metadata=Meta(name=name), spec=NoteSpec(**spec)))
    return wait_for_reason(kube, Note, name, reason) if reason else None


def config(kube, name, data=None, **metadata):
    return kube.apply(ConfigMap(metadata=Meta(name=name, **metadata), data=data))


def test_object_with_nothing_to_tear_down_gets_no_finalizer_unless_it_is_held(kube, start):
    with start():
        assert finalizers(note(kube)) == []
    start(hold=True)
    eventually(lambda: finalizers(kube.get(Note, "n")) == ["tenure.dev/note"])


def test_reader_is_woken_when_an_object_enters_or_leaves_its_list(kube, start):
    start()
    note(kube)
    config(kube, "peer", labels={"peer-of": "n"})
    eventually(lambda: kube.get(Note, "n")["status"].get("peers") == 1)
    config(kube, "peer", labels={"peer-of": "another"})
    eventually(lambda: not kube.get(Note, "n")["status"].get("peers"))


def test_failure_shows_its_root_cause_everywhere_and_still_publishes_the_status(kube, start):
    start()
    config(kube, "peer", labels={"peer-of": "n"})
    note(kube, reason="Failed", fail=True)
    wait_for_reason(kube, Note, "n", "Failed", "cannot go on: OSError: the disk is on fire")
    wait_for_event(kube, "n", "the disk is on fire")
    eventually(lambda: kube.get(Note, "n")["status"].get("peers") == 1)


def test_dependency_is_awaited_and_guarded_until_its_last_user_is_gone(kube, start):
    start()
    note(kube, "a", "DependencyMissing", uses="source")
    config(kube, "source")
    wait_for_reason(kube, Note, "a", "Ready")
    note(kube, "b", uses="source")
    kube.delete(ConfigMap, "source")
    note(kube, "c", "DependencyDeleting", uses="source")
    kube.delete(Note, "a")
    wait_for_event(kube, "source", f"waiting for Note {kube.namespace}/b")
    kube.delete(Note, "b")
    wait_until_gone(kube, ConfigMap, "source")


def test_guard_is_lifted_when_its_user_moves_on_or_was_removed_while_nothing_ran(kube, start):
    config(kube, "old"), config(kube, "new")
    with start():
        note(kube, uses="old")
        note(kube, uses="new")
        eventually(
            lambda: [bool(finalizers(kube.get(ConfigMap, n))) for n in ("old", "new")] == [False, True]
        )
    remove_by_force(kube, Note, "n")
    start()
    eventually(lambda: not finalizers(kube.get(ConfigMap, "new")))


def test_guard_is_not_lifted_for_a_user_that_the_cache_has_yet_to_see(kube, start, proxy):
    config(kube, "source")
    start()
    user = as_restored(note(kube, "a", uses="source"), "annotations", "finalizers")
    proxy.hold_events("/notes$")
    user["metadata"]["name"] = "b"
    kube.create(user)
    remove_by_force(kube, Note, "a")
    config(kube, "peer", labels={"peer-of": "a"})  # The pass that this brings finds `a` gone.
    kube.delete(ConfigMap, "source")
    wait_for_event(kube, "source", f"waiting for Note {kube.namespace}/b")


def test_stripped_guard_and_finalizer_are_put_back(kube, start):
    start()
    config(kube, "source")
    note(kube, uses="source")
    for kind, name in ((ConfigMap, "source"), (Note, "n")):
        set_finalizers(kube, kind, name, [OTHER])
        eventually(lambda kind=kind, name=name: len(finalizers(kube.get(kind, name))) == 2)


def test_child_follows_its_source_and_is_repaired_without_harm_to_others_entries(kube, start):
    start()
    config(kube, "source", {"k": "1"})
    note(kube, uses="source", children=("child",))
    config(kube, "source", {"k": "2"})
    eventually(lambda: kube.get(ConfigMap, "child")["data"] == {"k": "2"})
    damage = {"finalizers": [OTHER], "ownerReferences": None, "labels": {"theirs": "x"}}
    kube.patch(ConfigMap, "child", {"metadata": damage, "data": {"k": "3", "extra": "4"}})
    eventually(lambda: kube.get(ConfigMap, "child")["data"] == {"k": "2", "extra": "4"})
    metadata = kube.get(ConfigMap, "child")["metadata"]
    assert (metadata["finalizers"], metadata["labels"]) == ([OTHER, PROTECT], {"theirs": "x"})
    assert metadata["ownerReferences"][0]["uid"] == kube.get(Note, "n")["metadata"]["uid"]


def test_owned_secret_is_repaired_although_its_contents_are_not_cached(kube, start):
    start()
    note(kube, secret=True)
    data = kube.get(Secret, "n")["data"]
    kube.patch(Secret, "n", {"data": {"password": "eA=="}})
    eventually(lambda: kube.get(Secret, "n")["data"] == data)


def test_namesake_of_a_child_is_left_alone(kube, start):
    start()
    theirs = config(kube, "child", {"their": "data"})
    note(kube, reason="NotOurs", children=("child",))
    kube.delete(Note, "n")
    wait_until_gone(kube, Note)
    assert kube.get(ConfigMap, "child") == theirs


def test_child_that_is_no_longer_asked_for_goes_and_the_finalizer_with_the_last_one(kube, start):
    start()
    note(kube, children=("a", "b"))
    note(kube, children=("b",))
    wait_until_gone(kube, ConfigMap, "a")
    note(kube)
    eventually(lambda: not finalizers(kube.get(Note, "n")))
    assert kube.list(ConfigMap) == []


def test_teardown_finds_a_child_that_the_cache_has_yet_to_see(kube, start, proxy):
    start(hold=True)
    uid = note(kube)["metadata"]["uid"]
    owner = OwnerReference(api_version="notes.tenure.dev/v1", kind="Note", name="n", uid=uid, controller=True)
    proxy.hold_events("/configmaps$")
    config(kube, "restored", owner_references=(owner,), finalizers=(PROTECT,))
    kube.delete(Note, "n")
    wait_until_gone(kube, Note)
    assert kube.list(ConfigMap) == []


def test_deletion_with_cascade_orphan_leaves_the_children_for_a_later_object(kube, start):
    start()
    note(kube, children=("child",))
    kube.delete(Note, "n", propagation="Orphan")
    wait_until_gone(kube, Note)
    metadata = kube.get(ConfigMap, "child")["metadata"]
    assert not metadata.keys() & {"finalizers", "ownerReferences", "deletionTimestamp"}
    wait_for_event(kube, "n", f"ConfigMap {kube.namespace}/child is left behind")

    note(kube, children=("child",))
    again = kube.get(ConfigMap, "child")["metadata"]
    assert (again["uid"], len(again["ownerReferences"])) == (metadata["uid"], 1)
    assert "tenure.dev/kept" not in again["annotations"]


def test_gate_delays_teardown_with_its_reason_and_is_woken_by_what_it_read(kube, start):
    async def gate(note, ctx):
        if await ctx.get(ConfigMap, "lock"):
            raise Wait("Locked", "the lock exists")

    start(gate=gate)
    config(kube, "lock")
    note(kube, children=("child",))
    kube.delete(Note, "n")
    wait_for_reason(kube, Note, "n", "Locked", "the lock exists")
    assert "deletionTimestamp" not in kube.get(ConfigMap, "child")["metadata"]
    kube.delete(ConfigMap, "lock")
    wait_until_gone(kube, Note)


def test_deleting_object_is_looked_at_again_although_nothing_wakes_it(kube, start):
    verdicts = [Wait("Later", "not yet"), KeyError("a bug"), Wait("Later", "not yet")]

    async def gate(note, ctx):
        if verdicts:
            raise verdicts.pop()

    start(gate=gate, time_scale=0.005)
    note(kube)
    kube.delete(Note, "n")
    wait_until_gone(kube, Note)
    assert verdicts == []


def test_gate_cannot_act(kube, start):
    async def gate(note, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="late")))

    start(gate=gate)
    note(kube)
    kube.delete(Note, "n")
    wait_for_reason(kube, Note, "n", "Failed", "a hook may only read")


def test_object_that_does_not_fit_its_model_is_reported_alone_and_stays_deletable(kube, start, proxy):
    @resource("notes.tenure.dev/v1", kind="Note")
    class Stricter(Resource):
        class Spec(NoteSpec):
            count: bool | None = None

        spec: Spec
        status: NoteStatus = NoteStatus()

    with start():
        note(kube, children=("child",), count=7)
    strict = controller(Stricter, uses=[ConfigMap], owns=[Owned(ConfigMap, finalizer=PROTECT)])(describe_note)
    with Running([strict], proxy.kubeconfig, Settings(namespace=kube.namespace)):
        wait_for_reason(kube, Note, "n", "Undecodable", "spec.count")
        note(kube, "fine", children=("other",))
        kube.delete(Note, "n")
        wait_until_gone(kube, Note, "n")
    assert kube.get(ConfigMap, "child") is None


def test_spec_field_that_the_model_lacks_is_reported(kube, start, proxy):
    @resource("notes.tenure.dev/v1", kind="Note")
    class Older(Resource):
        class Spec(Model):
            fail: bool = False

        spec: Spec
        status: Status = Status()

    @controller(Older)
    async def older(note, ctx):
        return Status()

    with Running([older], proxy.kubeconfig, Settings(namespace=kube.namespace)):
        note(kube, reason=None, uses="source")
        wait_for_reason(kube, Note, "n", "Ready", "spec.uses")
        wait_for_event(kube, "n", "UnsupportedFields")


def test_amended_annotations_and_spec_are_stored_together_even_after_a_failed_write(kube, start, proxy):
    @controller(Note, hold=True)
    async def amending(note, ctx):
        if "done" not in note.metadata.annotations:
            ctx.amend(annotations={"done": ""}, spec=NoteSpec(count=7))

    proxy.answer("PATCH", "/notes/n$", 500)
    with Running([amending], proxy.kubeconfig, Settings(namespace=kube.namespace)):
        assert note(kube)["spec"]["count"] == 7

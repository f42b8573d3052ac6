"""The store against every order in which a server's news can arrive."""

import random

import pytest

from tenure import ConfigMap, Index, Meta, replace
from tenure.runtime.interests import Interests
from tenure.runtime.store import Store

BY_COLOUR = Index(ConfigMap, lambda obj: [obj.data["colour"]])


def config(name, uid, version, colour="red", **meta):
    metadata = Meta(name=name, namespace="n", uid=uid, resource_version=str(version), **meta)
    return ConfigMap(metadata=metadata, data={"colour": colour})


class History:
    """What a server did, from which any late event, reply or list can be made."""

    def __init__(self, chance):
        self.chance = chance
        self.events = []
        self.objects = {}

    @property
    def version(self):
        return len(self.events) + 1

    def write(self, name):
        old, version = self.objects.get(name), self.version + 1
        new = config(name, old.metadata.uid if old else f"u{version}", version, self.chance.choice("rgb"))
        deleted = bool(old) and self.chance.random() < 0.4
        self.events.append((new, deleted))
        if deleted:
            del self.objects[name]
        else:
            self.objects[name] = new
        return (old, True) if deleted else (new, False)


@pytest.mark.parametrize("seeds", [range(start, start + 500) for start in (0, 500)])
def test_it_never_goes_back_in_time_and_ends_equal_to_the_server(seeds):
    for seed in seeds:
        play(random.Random(seed))


def play(chance):
    server, store = History(chance), Store(Interests())
    view, mirror, newest, removed = store.view(BY_COLOUR), {}, {}, set()

    def listen(old, new):
        obj = new or old
        assert mirror.get(obj.name) is old
        assert not (old and new) or old.metadata.uid == new.metadata.uid
        if new:
            assert int(new.metadata.resource_version) > newest.get(obj.name, 0)
            assert new.metadata.uid not in removed
            mirror[obj.name], newest[obj.name] = new, int(new.metadata.resource_version)
        else:
            removed.add(mirror.pop(obj.name).metadata.uid)

    store.listeners.append(listen)
    store.on_list([], "1", restart=True)
    watched, replies, snapshot = 0, [], None
    for _ in range(60):
        step = chance.choice(["theirs", "ours", "ours", "reply", "reply", "event", "list"])
        if step in ("theirs", "ours"):
            outcome = server.write(chance.choice("ab"))
            replies += [outcome] * (step == "ours")
        elif step == "reply" and replies:
            obj, gone = replies.pop(chance.randrange(len(replies)))
            (store.on_gone if gone else store.on_reply)(obj)
            # Reading your own write: from now on, nothing older may be seen under this name.
            cached, version = mirror.get(obj.name), int(obj.metadata.resource_version)
            assert cached is None or int(cached.metadata.resource_version) >= version
            assert cached or gone or any(o.metadata.uid == obj.metadata.uid and d for o, d in server.events)
            newest[obj.name] = max(newest.get(obj.name, 0), version)
            removed.update([obj.metadata.uid] * gone)
            assert not (gone and cached and cached.metadata.uid == obj.metadata.uid)
        elif step == "event" and watched < len(server.events) and not (snapshot and snapshot[2]):
            store.on_event(server.events[watched][0], deleted=server.events[watched][1])
            watched += 1
        elif step == "list" and snapshot is None:
            snapshot = list(server.objects.values()), server.version, chance.random() < 0.5
        elif step == "list":
            items, version, restart = snapshot
            store.on_list(items, str(version), restart=restart)
            watched, snapshot = version - 1 if restart else watched, None
    for obj, deleted in server.events[watched:]:
        store.on_event(obj, deleted=deleted)

    assert {name: obj for (_, name), obj in store.objects.items()} == server.objects == mirror
    for colour in "rgb":
        wanted = {name for name, obj in server.objects.items() if obj.data["colour"] == colour}
        assert {obj.name for obj in view.get(colour)} == wanted
    assert not store._gone


def test_a_server_restored_from_a_backup_is_believed():
    store = Store(Interests())
    store.on_list([config("a", "u1", 90), config("b", "u2", 95)], "100", restart=True)
    store.on_list([config("a", "u1", 40)], "50", restart=True)
    store.on_event(config("c", "u3", 51), deleted=False)
    assert list(store.objects.values()) == [config("a", "u1", 40), config("c", "u3", 51)]


def test_versions_that_are_not_numbers_are_taken_in_the_order_of_the_watch():
    store = Store(Interests())
    store.on_list([config("a", "u1", "zz")], "zz", restart=True)
    store.on_event(config("a", "u1", "aa"), deleted=False)
    assert store.objects["n", "a"].metadata.resource_version == "aa"


class Reader:
    def __init__(self, interests, topic):
        self.causes = []
        interests.add(topic, self)

    def wake(self, cause):
        self.causes.append(cause)


def test_a_move_between_index_keys_wakes_the_readers_of_both_and_no_others():
    store = Store(interests := Interests())
    store.on_list([config("a", "u1", 1, "red")], "1", restart=True)
    readers = [Reader(interests, (store.view(BY_COLOUR), colour)) for colour in ("red", "green", "blue")]
    store.on_event(config("a", "u1", 2, "green"), deleted=False)
    assert [reader.causes for reader in readers] == [[("u1", "2")], [("u1", "2")], []]


def test_a_reader_that_ignores_status_still_hears_of_a_stripped_finalizer():
    store = Store(interests := Interests())
    store.on_list([config("a", "u1", 1, generation=1, finalizers=("x/y",))], "1", restart=True)
    reader = Reader(interests, store.topic(("n", "a"), status=False))
    store.on_event(config("a", "u1", 2, generation=1, finalizers=("x/y",)), deleted=False)
    store.on_event(config("a", "u1", 3, generation=1), deleted=False)
    assert reader.causes == [("u1", "3")]


def test_an_index_function_that_fails_on_one_object_still_files_the_others(logs):
    store = Store(Interests())
    store.on_list([replace(config("a", "u1", 1), data=None), config("b", "u2", 2)], "2", restart=True)
    assert [obj.name for obj in store.view(BY_COLOUR).get("red")] == ["b"]
    assert [entry["object"] for entry in logs] == ["ConfigMap n/a"]

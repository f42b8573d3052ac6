"""An author's own rules, called by a real API server."""

import asyncio
import ssl

import pytest

from tenure import Failure, Model, Problem, Resource, defaults, replace, resource, validates
from tenure.kube.admission.offline import validate_object
from tenure.kube.auth.certificates import Authority
from tenure.kube.client.connect import connect
from tenure.kube.errors import ApiError, TenureError
from tenure.local import ControlPlane
from tenure.testing import eventually_async
from tenure.webhooks.certificates import Mounted, rotating
from tenure.webhooks.local import local_webhooks
from tenure.webhooks.server import Webhooks


class DiskSpec(Model):
    size: int
    label: str | None = None


@resource("disks.tenure.dev/v1")
class Disk(Resource):
    spec: DiskSpec

    def problems(self):
        if not self.spec.label:
            yield Problem("spec.label", "is needed")


@defaults(Disk)
def label_by_name(disk):
    return replace(disk, spec=replace(disk.spec, label=disk.spec.label or disk.name))


@validates(Disk, reads=[Disk], deletes=True)
async def only_grow_and_keep_the_last(review):
    if review.new is None:
        if len(await review.list(Disk, namespace=review.old.namespace)) == 1:
            raise Failure("Last", "this is the last disk")
    elif review.old and review.new.spec.size < review.old.spec.size:
        return [Problem("spec.size", "cannot shrink")]
    return None


def disk(name, size):
    return {
        "apiVersion": "disks.tenure.dev/v1",
        "kind": "Disk",
        "metadata": {"name": name},
        "spec": {"size": size},
    }


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


async def test_defaults_are_stored_and_checks_see_the_old_object_and_the_cluster(control_plane, namespace):
    path = Disk.__kind__.path(namespace)

    async def is_defaulted():
        return b'"label":"a"' in await client.send("POST", path, disk("a", 2), params={"dryRun": "All"})

    async with await connect(control_plane.kubeconfig) as client, local_webhooks([Disk.__kind__], client):
        await eventually_async(is_defaulted)
        await client.send("POST", path, disk("a", 2))
        stored = await client.get(Disk, "a", namespace)
        assert stored.spec == DiskSpec(size=2, label="a")
        with pytest.raises(ApiError, match=r"422.*spec.size: cannot shrink"):
            await client.patch(stored, {"spec": {"size": 1}})
        with pytest.raises(ApiError, match=r"400.*the last disk"):
            await client.delete(stored)
        await client.send("POST", path, disk("b", 1))
        assert await client.delete(stored) is None


async def test_rules_that_are_imported_after_the_server_has_started_do_not_apply(control_plane, namespace):
    @resource("disks.tenure.dev/v1")
    class Tape(Resource):
        pass

    @validates(Tape)
    async def declared_by_the_target(review):
        return [Problem("metadata.name", "is reserved")] if review.new.name == "reserved" else None

    async def post(name):
        body = {"apiVersion": "disks.tenure.dev/v1", "kind": "Tape", "metadata": {"name": name}}
        return await client.send("POST", Tape.__kind__.path(namespace), body, params={"dryRun": "All"})

    async def is_enforced():
        try:
            await post("reserved")
        except ApiError as error:
            return "is reserved" in str(error)

    async with await connect(control_plane.kubeconfig) as client, local_webhooks([Tape.__kind__], client):

        @validates(Tape)
        async def imported_later(review):
            return [Problem("metadata.name", "is never allowed")]

        await eventually_async(is_enforced)
        assert b'"name":"free"' in await post("free")


def test_validate_applies_the_same_defaults():
    assert validate_object(disk("a", 1), Disk.__kind__) == []


async def test_mounted_certificate_is_reloaded_and_a_half_written_one_is_not(tmp_path, client):
    async def served():
        return (await asyncio.to_thread(ssl.get_server_certificate, ("127.0.0.1", port))).encode()

    async def serves(pair):
        return await served() == pair.certificate

    async def counted():
        looks.append(None)
        return await mounted()

    mounted, looks = Mounted(tmp_path / "tls.crt", tmp_path / "tls.key"), []
    with pytest.raises(TenureError, match=r"cannot read .*tls\.crt"):
        await mounted()
    old, new = (Authority().issue("a", hosts=["a"]) for _ in range(2))
    mounted.certificate.write_bytes(old.certificate), mounted.key.write_bytes(old.key)
    async with (
        rotating(counted, time_scale=0.002) as tls,
        Webhooks([], client).serving("127.0.0.1", 0, tls) as port,
    ):
        mounted.certificate.write_bytes(new.certificate)
        await eventually_async(lambda: len(looks) > 3)
        assert await serves(old)
        mounted.key.write_bytes(new.key)
        await eventually_async(lambda: serves(new))

"""Users of a shared Valkey server as Kubernetes objects, with passwords that rotate."""

import hashlib
import secrets
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal

import valkey
import valkey.asyncio

import tenure
from tenure import Absent, Context, Driver, Handle, Meta, Model, Present, Secret, Seen, Status, Wake

ROTATED = "valkey.example.com/rotated"
ACCESS = {"read": ["+@read"], "write": ["+@read", "+@write"]}
# These reach beyond a user's own keys.
NEVER = ["-@dangerous", "-@scripting", "-scan", "-randomkey"]


class ServerSpec(Model):
    login: tenure.SharedSecretRef
    """A Secret whose key `url` logs in to the server as an administrator."""


class ServerStatus(Status):
    run_id: str = ""
    """Changes when the server restarts."""


@tenure.resource("valkey.example.com/v1", namespaced=False)
class ValkeyServer(tenure.Resource):
    spec: ServerSpec
    status: ServerStatus = ServerStatus()


class UserSpec(Model):
    server: str
    """The ValkeyServer. If it changes, the user is made on the new one and then removed from the old."""
    access: Literal["read", "write"] = "read"
    """What the user may do with the keys that start with `NAMESPACE:`."""
    rotate_seconds: Annotated[int, tenure.Schema(minimum=1, maximum=10 * 365 * 86400)] = 30 * 86400
    """How often the password changes. The one before it keeps working until the next change."""


@tenure.resource("valkey.example.com/v1")
class ValkeyUser(tenure.Resource):
    spec: UserSpec
    status: Status = Status()


class Site(Model):
    server: str


class Rules(Model):
    hashes: list[str]
    commands: list[str]


def username(user: tenure.Ref) -> str:
    """Not in the site, where a tenant could edit it to name somebody else."""
    return f"{user.namespace}.{user.name}"


def connect(at: Handle[Site]) -> Any:
    server = at.need(ValkeyServer, at.site.server)
    return valkey.from_url(at.secret(server.spec.login, via=server).text("url"), socket_timeout=5)


class Users(Driver[Site, Rules, dict[str, Any]]):
    # A Valkey user has no comment or tag, and ACL SETUSER would overwrite a stranger's.
    identity = tenure.Unmarked(settles_within=10)
    stateful = False  # A user is only rules and a password, which the object has.

    def account(self, at: Handle[Site]) -> str:
        """On another server, a user of this name is not ours."""
        return "{host}:{port}".format_map({"port": 6379} | connect(at).get_connection_kwargs())

    def find(self, at: Handle[Site]) -> Seen[dict[str, Any]]:
        with connect(at) as db:
            user = db.acl_getuser(username(at.owner))
        return Present(username(at.owner), user, marker=None) if user else Absent()

    def create(self, at: Handle[Site], want: Rules) -> str:
        rules = [f"~{at.owner.namespace}:*", *(f"#{each}" for each in want.hashes), *want.commands]
        try:
            with connect(at) as db:
                db.execute_command("ACL SETUSER", username(at.owner), "reset", "on", *rules)
        except valkey.ResponseError as error:
            raise tenure.Refused(str(error)) from None
        return username(at.owner)

    def differences(self, at: Handle[Site], want: Rules, found: dict[str, Any]) -> list[tenure.Difference]:
        compared = [
            tenure.Difference("enabled", found["enabled"], True),
            tenure.Difference("selectors", found["selectors"], []),
            tenure.Difference("keys", found["keys"], [f"~{at.owner.namespace}:*"]),
            tenure.Difference("access", found["categories"] + found["commands"], want.commands),
            tenure.Difference("passwords", sorted(found["passwords"]), want.hashes, sensitive=True),
        ]
        return [each for each in compared if each.before != each.after]

    def update(self, at: Handle[Site], want: Rules, found: dict[str, Any]) -> bool:
        return bool(self.create(at, want))

    def delete(self, at: Handle[Site], found: dict[str, Any]) -> None:
        with connect(at) as db:
            db.acl_deluser(username(at.owner))


async def wake_on_connect(wake: Wake, url: str) -> None:
    """Blocks until the connection breaks. Tenure then starts it again, with backoff."""
    async with valkey.asyncio.from_url(url, socket_timeout=None, socket_keepalive=True) as db:
        await db.ping()
        wake()
        await db.blpop(["never-pushed"])


@tenure.controller(ValkeyServer, reads=[Secret])
async def servers(server: ValkeyServer, ctx: Context) -> ServerStatus:
    login = server.spec.login
    url = (await ctx.need(Secret, login.name, namespace=login.namespace)).text("url")
    ctx.task("connection", wake_on_connect, url)
    async with valkey.asyncio.from_url(url, socket_timeout=5) as db:
        return ServerStatus(run_id=str((await db.info("server"))["run_id"]))


async def rotated_login(user: ValkeyUser, ctx: Context) -> Secret:
    name, period = f"{user.name}-valkey", timedelta(seconds=user.spec.rotate_seconds)
    old = await ctx.get(Secret, name) or Secret(metadata=Meta())
    data, now = dict(old.data or {}), datetime.now(UTC)
    rotated = datetime.fromisoformat(old.metadata.annotations.get(ROTATED, now.isoformat()))
    if "password" not in data or rotated + period <= now:
        fresh = secrets.token_urlsafe().encode()
        data, rotated = {"password": fresh, "previous": data.get("password", fresh)}, now
    ctx.wake_at(rotated + period)
    data["username"] = username(user.ref).encode()
    return await ctx.owns(
        Secret(metadata=Meta(name=name, annotations={ROTATED: rotated.isoformat()}), data=data)
    )


@tenure.controller(ValkeyUser, uses=[ValkeyServer], owns=[Secret], drivers=[Users])
async def users(user: ValkeyUser, ctx: Context) -> None:
    # A restart loses the server's users. It also changes the status read here, which brings them back.
    await ctx.need(ValkeyServer, user.spec.server)
    with ctx.step("SecretReady"):
        login = await rotated_login(user, ctx)
    with ctx.step("UserReady"):
        passwords = {login.text("password"), login.text("previous", login.text("password"))}
        rules = Rules(
            hashes=sorted(hashlib.sha256(each.encode()).hexdigest() for each in passwords),
            commands=["-@all", "+@connection", *ACCESS[user.spec.access], *NEVER],
        )
        await ctx.external("user", Users, Site(server=user.spec.server), rules, replace=True)

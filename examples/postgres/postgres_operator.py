"""PostgreSQL roles and databases as Kubernetes objects."""

import contextlib
import secrets
from collections.abc import AsyncIterator
from typing import Annotated, Any

import asyncpg

import tenure
from tenure import Absent, Context, Driver, Handle, Meta, Model, Present, Secret, SecretRef, Seen, Status

Name = Annotated[str, tenure.Schema(max_length=63, pattern="^[a-z_][a-z0-9_]*$"), tenure.IMMUTABLE]


class RoleSpec(Model):
    server: Annotated[SecretRef, tenure.IMMUTABLE]
    """A Secret whose key `url` logs in to the server as an administrator."""
    name: Name


@tenure.resource("postgres.example.com/v1")
class PostgresRole(tenure.Resource):
    spec: RoleSpec
    status: Status = Status()


class DatabaseSpec(Model):
    owner: Annotated[str, tenure.IMMUTABLE]
    """The PostgresRole that owns the database, on whose server it is made."""
    name: Name


@tenure.resource("postgres.example.com/v1")
class PostgresDatabase(tenure.Resource):
    spec: DatabaseSpec
    status: Status = Status()


class Site(Model):
    server: SecretRef
    name: str


@contextlib.asynccontextmanager
async def connect(at: Handle[Site], **login: str) -> AsyncIterator[Any]:
    db = await asyncpg.connect((await at.secret(at.site.server)).text("url"), **login)
    try:
        yield db
    finally:
        db.terminate()


async def run(at: Handle[Site], sql: str, *values: str) -> None:
    """DDL takes no parameters, so the server quotes them first. Several statements are one transaction."""
    async with connect(at) as db:
        await db.execute(await db.fetchval("SELECT format($1, VARIADIC $2::text[])", sql, values))


async def look(at: Handle[Site], sql: str, *values: str) -> list[Any]:
    async with connect(at) as db:
        return await db.fetch(sql, *values)


async def logs_in(at: Handle[Site]) -> bool:
    """Whether the role has the password in its Secret."""
    if not at.deleting and (login := await at.get(Secret, f"{at.owner.name}-login")):
        with contextlib.suppress(asyncpg.InvalidPasswordError):
            async with connect(at, user=at.site.name, password=login.text("password")):
                return True
    return False


class Roles(Driver[Site, str, bool]):
    identity = tenure.Named(settles_within=30)

    async def find(self, at: Handle[Site]) -> Seen[bool]:
        sql = "SELECT shobj_description(oid, 'pg_authid') FROM pg_roles WHERE rolname = $1"
        for (marker,) in await look(at, sql, at.site.name):
            return Present(at.site.name, marker == at.marker and await logs_in(at), marker=marker)
        return Absent()

    async def create(self, at: Handle[Site], want: str) -> str:
        sql = "CREATE ROLE %1$I LOGIN PASSWORD %2$L; COMMENT ON ROLE %1$I IS %3$L"
        try:
            await run(at, sql, at.site.name, want, at.marker)
        except (asyncpg.DuplicateObjectError, asyncpg.InsufficientPrivilegeError) as error:
            raise tenure.Refused(str(error)) from None
        return at.site.name

    def differences(self, at: Handle[Site], want: str, found: bool) -> list[tenure.Difference]:
        return [] if found else [tenure.Difference("password", "another", want, sensitive=True)]

    async def update(self, at: Handle[Site], want: str, found: bool) -> bool:
        await run(at, "ALTER ROLE %I PASSWORD %L", at.site.name, want)
        return True

    async def delete(self, at: Handle[Site], found: bool) -> None:
        await run(at, "DROP ROLE %I", at.site.name)


class Databases(Driver[Site, str, str]):
    identity = tenure.Tagged(settles_within=30)

    async def find(self, at: Handle[Site]) -> Seen[str]:
        marker = "coalesce(shobj_description(oid, 'pg_database'), datname)"
        rows = await look(at, f"SELECT datname, {marker} FROM pg_database WHERE {marker} = $1", at.marker)
        return [Present(at.site.name, name, marker=marker) for name, marker in rows] or Absent()

    async def create(self, at: Handle[Site], want: str) -> str:
        await run(at, "CREATE DATABASE %I OWNER %I", at.marker, want)
        return at.site.name

    def differences(self, at: Handle[Site], want: str, found: str) -> list[tenure.Difference]:
        return [] if found == at.site.name else [tenure.Difference("name", found, at.site.name)]

    async def update(self, at: Handle[Site], want: str, found: str) -> bool:
        sql = "COMMENT ON DATABASE %1$I IS %2$L; ALTER DATABASE %1$I RENAME TO %3$I"
        await run(at, sql, found, at.marker, at.site.name)
        return True

    async def delete(self, at: Handle[Site], found: str) -> None:
        await run(at, "DROP DATABASE %I", found)


@tenure.controller(PostgresRole, owns=[tenure.Owned(Secret, immutable=True)], drivers=[Roles])
async def role(role: PostgresRole, ctx: Context) -> None:
    fresh = {"username": role.spec.name.encode(), "password": secrets.token_urlsafe().encode()}
    login = await ctx.owns(Secret(metadata=Meta(name=f"{role.name}-login"), data=fresh))
    site = Site(server=role.spec.server, name=role.spec.name)
    await ctx.external("role", Roles, site, login.text("password"))


@tenure.controller(PostgresDatabase, uses=[PostgresRole], drivers=[Databases])
async def database(database: PostgresDatabase, ctx: Context) -> None:
    owner = await ctx.uses(PostgresRole, database.spec.owner, ready=True)
    site = Site(server=owner.spec.server, name=database.spec.name)
    await ctx.external("database", Databases, site, owner.spec.name)

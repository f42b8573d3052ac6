import asyncio
import contextlib
from pathlib import Path

import asyncpg

from tenure import Secret, from_json
from tenure.explorer import Apply, Controllers, Provider, Scenario, Wait
from tenure.local import postgres
from tenure.testing import eventually

OPERATOR, SHOP = (Path(__file__).with_name(name) for name in ("postgres_operator.py", "shop.yaml"))
SERVER = "{apiVersion: v1, kind: Secret, metadata: {name: server}, stringData: {url: '$url'}}"
CONTENTS = """
    SELECT 'role ' || oid, rolname FROM pg_roles WHERE oid >= 16384 UNION
    SELECT 'database ' || oid, datname FROM pg_database WHERE oid >= 16384
"""


def contents(url, **login):
    async def query():
        db = await asyncpg.connect(url, **login)
        try:
            return dict(await db.fetch(CONTENTS))
        finally:
            await db.close()

    return asyncio.run(query())


def test_role_logs_in_to_its_database_and_both_go_with_the_namespace(kube, run_controllers):
    with postgres() as url:
        run_controllers(OPERATOR)
        kube.apply(SERVER.replace("$url", url))
        kube.apply(SHOP)
        eventually(lambda: sorted(contents(url).values()) == ["orders", "shop"])
        password = from_json(kube.get(Secret, "shop-login"), Secret).text("password")
        assert contents(url, user="shop", password=password, database="orders")

        kube.delete("Namespace", kube.namespace)
        eventually(lambda: not contents(url))


@contextlib.contextmanager
def server(namespace):
    with postgres() as url:
        yield Provider(resources=lambda: contents(url), variables={"url": url})


scenario = Scenario(
    subject=Controllers(OPERATOR),
    provider=server,
    steps=[Apply(SERVER), Apply(SHOP), Wait("PostgresRole", "shop"), Wait("PostgresDatabase", "orders")],
)


def test_no_fault_leaks_or_sticks(explore):
    explore(scenario, sample=12)

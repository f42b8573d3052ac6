"""Serves one real OpenStack API on loopback: `serve.py keystone|neutron|octavia`, in the lab's folder.

It runs in the lab's own environment, and cannot import the project.
"""

import gc
import grp
import json
import os
import pwd
import sys
import threading
import time
from pathlib import Path

import loopback
from sqlalchemy import create_engine, event, orm
from sqlalchemy.engine import Engine
from werkzeug.serving import make_server

HOME = Path.cwd()
PORTS = json.loads(os.environ["LAB_PORTS"])
WRITES = ("INSERT", "UPDATE", "DELETE", "SAVEPO")


@event.listens_for(Engine, "connect")
def wait_for_locks(connection, _):
    connection.execute("PRAGMA busy_timeout=60000")
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=OFF")


@event.listens_for(Engine, "before_cursor_execute", retval=True)
def begin_at_the_first_write(connection, cursor, sql, parameters, context, many):
    """A transaction that began by reading fails at once, instead of waiting, if it has to write."""
    if sql == "BEGIN":
        return "SELECT 1", parameters
    if sql.lstrip()[:6].upper() in WRITES and not cursor.connection.in_transaction:
        cursor.execute("BEGIN IMMEDIATE")
    return sql, parameters


def serve(application, service):
    """One request at a time, because SQLite has no row locks. Each gets a line in `requests`."""
    lock = threading.Lock()

    def serial(environ, start_response):
        line = {"service": service, "method": environ["REQUEST_METHOD"], "path": environ["PATH_INFO"]}
        line["agent"] = environ.get("HTTP_USER_AGENT", "")
        with lock:
            reply = list(application(environ, start_response))
            with (HOME / "requests").open("a") as log:
                log.write(json.dumps(line | {"project": environ.get("HTTP_X_PROJECT_ID")}) + "\n")
            return reply

    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    make_server("127.0.0.1", PORTS[service], serial, threaded=True).serve_forever()


def compute_stand_in(environ, start_response):
    """Not Nova: only its version document and its list of zones."""
    link = {"rel": "self", "href": f"http://{environ['HTTP_HOST']}/v2.1/"}
    version = {"id": "v2.1", "status": "CURRENT", "min_version": "2.1", "version": "2.96", "links": [link]}
    zones = [{"zoneName": name, "zoneState": {"available": name != "az0"}} for name in ("az2", "az0", "az1")]
    body = {
        "": {"versions": [version]},
        "/v2.1": {"version": version},
        "/v2.1/os-availability-zone": {"availabilityZoneInfo": zones},
    }.get(environ["PATH_INFO"].rstrip("/"))
    start_response("200 OK" if body else "404 Not Found", [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]


def keystone():
    from keystone.cmd import cli

    owner = [
        "--keystone-user",
        pwd.getpwuid(os.getuid())[0],
        "--keystone-group",
        grp.getgrgid(os.getgid())[0],
    ]
    url = f"http://127.0.0.1:{PORTS['identity']}/v3"
    bootstrap = ["--bootstrap-password", os.environ["LAB_PASSWORD"], "--bootstrap-region-id", "RegionOne"]
    for command in (
        ["db_sync"],
        ["fernet_setup", *owner],
        ["credential_setup", *owner],
        ["bootstrap", *bootstrap, "--bootstrap-public-url", url],
    ):
        # A fork shares the imports, which take longer than the commands, but not their global state.
        if not os.fork():
            cli.main([*sys.argv, *command])
            os._exit(0)
        if os.wait()[1]:
            sys.exit(f"keystone-manage {command[0]} failed")
    from keystone.wsgi.api import application

    threading.Thread(target=serve, args=(compute_stand_in, "compute"), daemon=True).start()
    serve(application, "identity")


def neutron():
    os.environ.update(OS_NEUTRON_CONFIG_DIR=str(HOME), OS_NEUTRON_CONFIG_FILES="neutron.conf")
    del sys.argv[1:]
    import variants
    from neutron.common import config

    config.register_common_config_options()
    from neutron.db.migration.models import head

    # The migrations do not run on SQLite, but the models do.
    head.get_metadata().create_all(create_engine("sqlite:///neutron.db"))
    from neutron.wsgi.api import application

    serve(variants.vary(application, HOME / "switches"), "network")


def octavia():
    import amphorae
    import oslo_messaging
    from octavia.api import app
    from octavia.common import constants, rpc
    from oslo_config import cfg

    create_octavia_schema()
    # Its network driver calls Keystone and Neutron as it loads.
    while not (HOME / "catalogue").exists():
        time.sleep(0.05)
    application = app.setup_app(argv=sys.argv)
    cfg.CONF.set_override("pool_timeout", None, group="database")  # The default is invalid on SQLite.
    amphorae.install(HOME / "switches")
    from octavia.controller.queue.v2.endpoints import Endpoints

    # The worker shares this process, so that the in-memory bus joins it to the API.
    target = oslo_messaging.Target(topic=constants.TOPIC_AMPHORA_V2, server="lab")
    rpc.get_server(target, [Endpoints()]).start()

    def with_filtering_switch(environ, start_response):
        allowed = not (HOME / "switches/no-filters").exists() or "tenure" not in environ.get(
            "HTTP_USER_AGENT", ""
        )
        cfg.CONF.set_override("allow_filtering", allowed, group="api_settings")
        return application(environ, start_response)

    serve(with_filtering_switch, "load_balancer")


def create_octavia_schema():
    from octavia.common import constants
    from octavia.db import base_models, models

    lookup_tables = {
        models.ProvisioningStatus: constants.SUPPORTED_PROVISIONING_STATUSES,
        models.OperatingStatus: constants.SUPPORTED_OPERATING_STATUSES,
        models.HealthMonitorType: constants.SUPPORTED_HEALTH_MONITOR_TYPES,
        models.Algorithm: constants.SUPPORTED_LB_ALGORITHMS,
        models.Protocol: constants.SUPPORTED_PROTOCOLS,
        models.AmphoraRoles: constants.SUPPORTED_AMPHORA_ROLES,
        models.LBTopology: constants.SUPPORTED_LB_TOPOLOGIES,
        models.ClientAuthenticationMode: constants.SUPPORTED_CLIENT_AUTH_MODES,
    }
    engine = create_engine("sqlite:///octavia.db")
    base_models.BASE.metadata.create_all(engine)
    with orm.Session(engine) as session, session.begin():
        session.add_all(model(name=name) for model, names in lookup_tables.items() for name in set(names))


if __name__ == "__main__":
    gc.disable()
    loopback.confine(HOME / "refused")
    role = sys.argv[1]
    sys.argv = [role, "--config-file", str(HOME / f"{role}.conf")]
    {"keystone": keystone, "neutron": neutron, "octavia": octavia}[role]()

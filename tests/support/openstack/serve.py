"""Serves one real OpenStack API on loopback: `serve.py nova`, say, in the lab's folder.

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
import traceback
from pathlib import Path

import compute
import loopback
import switches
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


def wait_for(name):
    """The lab makes this file once what the service needs is there."""
    while not (HOME / name).exists():
        time.sleep(0.05)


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

        def keystone_manage(command=command):
            cli.main([*sys.argv, *command])

        compute.in_a_fork(keystone_manage)
    from keystone.wsgi.api import application

    return application


def neutron():
    os.environ.update(OS_NEUTRON_CONFIG_DIR=str(HOME), OS_NEUTRON_CONFIG_FILES="neutron.conf")
    del sys.argv[1:]
    import variants
    from neutron.common import config

    config.register_common_config_options()
    from neutron.db.migration.models import head

    # The migrations do not run on SQLite, but the models do.
    head.get_metadata().create_all(create_engine("sqlite:///neutron.db"))
    bind_ports_anywhere()
    from neutron.wsgi.api import application

    return variants.vary(application, switches.FOLDER)


def bind_ports_anywhere():
    """Nova gives up on a port whose binding fails, and without agents every binding does."""
    from neutron.services.trunk.drivers.base import DriverBase
    from neutron.tests.unit.plugins.ml2.drivers import mechanism_logger
    from neutron_lib.plugins.ml2 import api

    class Trunks(DriverBase):
        is_loaded = True

    class BindAnywhere(api.MechanismDriver):
        def initialize(self):
            self.trunks = Trunks("lab", ("ovs",), ("vlan",), can_trunk_bound_port=True)

        def responsible_for_ports_allocation(self, context):
            return True

        def bind_port(self, context):
            segment = context.segments_to_bind[0]["id"]
            context.set_binding(segment, "ovs", {"port_filter": True}, status="ACTIVE")

    mechanism_logger.LoggerMechanismDriver = BindAnywhere


def octavia():
    import amphorae
    import oslo_messaging
    from octavia.api import app
    from octavia.common import constants, rpc
    from oslo_config import cfg

    create_octavia_schema()
    wait_for("network-is-up")  # Its network driver calls Keystone and Neutron as it loads.
    application = app.setup_app(argv=sys.argv)
    cfg.CONF.set_override("pool_timeout", None, group="database")  # The default is invalid on SQLite.
    amphorae.install()
    from octavia.controller.queue.v2.endpoints import Endpoints

    # The worker shares this process, so that the in-memory bus joins it to the API.
    target = oslo_messaging.Target(topic=constants.TOPIC_AMPHORA_V2, server="lab")
    rpc.get_server(target, [Endpoints()]).start()

    def with_filtering_switch(environ, start_response):
        allowed = not (switches.is_on("no-filters") and "tenure" in environ.get("HTTP_USER_AGENT", ""))
        cfg.CONF.set_override("allow_filtering", allowed, group="api_settings")
        return application(environ, start_response)

    return with_filtering_switch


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


ROLES = {
    "keystone": ("identity", keystone),
    "neutron": ("network", neutron),
    "octavia": ("load_balancer", octavia),
    "nova": ("compute", lambda: compute.nova(lambda: wait_for("placement-is-up"))),
    "placement": ("placement", compute.placement),
    "glance": ("image", compute.glance),
    "cinder": ("block_storage", compute.cinder),
}

if __name__ == "__main__":
    gc.disable()
    loopback.confine(HOME / "refused")
    role = sys.argv[1]
    sys.argv = [role, "--config-file", str(HOME / f"{role}.conf")]
    service, load = ROLES[role]
    try:
        serve(load(), service)
    except BaseException:
        traceback.print_exc()
        os._exit(1)  # The workers' threads would keep a failed service alive.

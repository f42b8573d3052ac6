"""Nova, Placement, Glance and Cinder. Like `serve`, this runs in the lab's own environment.

Each function creates the service's schema, starts its workers and returns its WSGI application. The workers
share the API's process, so that the in-memory bus joins them.
"""

import contextlib
import os
import sqlite3
import sys
import uuid
from pathlib import Path

import switches

HOME = Path.cwd()
ZONES = ("az1", "az2")


def in_a_fork(command):
    """A fork shares the imports, which take longer than the commands, but not their global state."""
    if not os.fork():
        command()
        os._exit(0)
    if os.wait()[1]:
        sys.exit(f"{command.__name__} failed")


def placement():
    from placement.cmd import manage

    def create_schema():
        sys.argv += ["db", "sync"]
        with contextlib.suppress(SystemExit):
            manage.main()

    in_a_fork(create_schema)
    os.environ["OS_PLACEMENT_CONFIG_DIR"] = str(HOME)
    from placement.wsgi.api import application

    return application


def glance():
    def create_schema():
        from glance.cmd import manage

        sys.argv[2:] = [str(HOME / "glance-api.conf"), "db", "sync"]
        manage.main()

    in_a_fork(create_schema)
    os.environ["OS_GLANCE_CONFIG_DIR"] = str(HOME)
    del sys.argv[1:]
    from glance.wsgi.api import application

    return application


def cinder():
    from cinder import monkey_patch

    monkey_patch.patch(backend="threading")
    from cinder.common import config
    from cinder.db import migration

    def create_schema():
        config.CONF(sys.argv[1:], project="cinder")
        migration.db_sync()

    in_a_fork(create_schema)
    from cinder.wsgi.api import application  # isort: skip
    from cinder.service import Service

    for zone in ZONES:
        Service.create(
            host=f"lab@{zone}", service_name=zone, binary="cinder-volume", coordination=True
        ).start()
    Service.create(binary="cinder-scheduler").start()  # Last, or it waits a minute for known backends.
    return application


def nova(wait_for_placement):
    from nova import monkey_patch

    monkey_patch.patch(backend="threading")
    from nova import config, context, objects

    objects.register_all()

    def create_schema():
        from nova.db import migration

        config.parse_args(sys.argv)
        migration.db_sync(database="api")
        migration.db_sync(database="main")
        # Cell 0 holds the servers that no host would take.
        with sqlite3.connect("nova-cell1.db") as cell1, sqlite3.connect("nova-cell0.db") as cell0:
            cell1.backup(cell0)
        cells = ("cell0", objects.CellMapping.CELL0_UUID, "none:///"), ("cell1", str(uuid.uuid4()), "fake:/")
        for name, id, bus in cells:
            where = {"transport_url": bus, "database_connection": f"sqlite:///{HOME}/nova-{name}.db"}
            objects.CellMapping(context.get_admin_context(), name=name, uuid=id, **where).create()

    in_a_fork(create_schema)
    os.environ["OS_NOVA_CONFIG_FILES"] = f"{sys.prefix}/etc/nova/api-paste.ini;{HOME}/nova.conf"
    del sys.argv[1:]
    wait_for_placement()
    from nova.wsgi.osapi_compute import application  # isort: skip
    from nova.compute import rpcapi
    from nova.objects import host_mapping
    from nova.service import Service

    _without_guests()
    for name in ("conductor", "scheduler"):
        Service.create(binary=f"nova-{name}", topic=name).start()
    for zone in ZONES:
        Service.create(
            f"host-{zone}", "nova-compute", rpcapi.RPC_TOPIC, topic_alt=rpcapi.RPC_TOPIC_ALT
        ).start()
    host_mapping.discover_hosts(context.get_admin_context())

    def with_soft_delete_switch(environ, start_response):
        config.CONF.set_override("reclaim_instance_interval", 3600 if switches.is_on("soft-delete") else 0)
        return application(environ, start_response)

    return with_soft_delete_switch


def _without_guests():
    from nova.compute.manager import ComputeManager
    from nova.virt.fake import FakeDriver
    from nova.virt.fake import PredictableNodeUUIDDriver as Driver

    def spawn(self, context, instance, *args, **kwargs):
        switches.obey("server-create", instance.display_name)
        FakeDriver.spawn(self, context, instance, *args, **kwargs)

    def destroy(self, context, instance, *args, **kwargs):
        if instance.task_state == "deleting":  # A failed build is cleaned up with this method too.
            switches.obey("server-delete", instance.display_name)
        FakeDriver.destroy(self, context, instance, *args, **kwargs)

    def nodes(self, refresh=False):
        return {self.get_available_resource(name)["uuid"]: name for name in self._nodes}

    Driver.spawn, Driver.destroy, Driver.get_nodenames_by_uuid = spawn, destroy, nodes
    Driver.vcpus, Driver.memory_mb, Driver.local_gb = FakeDriver.vcpus, FakeDriver.memory_mb, 600_000
    # A compute keeps its node's ID in a file, of which a process has only one.
    ComputeManager._ensure_existing_node_identity = lambda self, service: None

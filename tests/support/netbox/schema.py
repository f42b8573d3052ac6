"""Creates NetBox's tables in an empty database. NetBox's own Python runs this file.

Replaying the migrations takes minutes. The tables are made straight from the models instead, and only
the operations that models cannot express are taken from the migrations.
"""

import django

django.setup()

from django.apps import apps  # noqa: E402
from django.conf import settings  # noqa: E402
from django.contrib.postgres.operations import CreateCollation, CreateExtension  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402
from django.db.migrations.loader import MigrationLoader  # noqa: E402

graph = MigrationLoader(None).graph
in_order = dict.fromkeys(node for leaf in graph.leaf_nodes() for node in graph.forwards_plan(leaf))
operations = [(node[0], operation) for node in in_order for operation in graph.nodes[node].operations]


def apply(wanted):
    with connection.schema_editor() as editor:
        for app, operation in operations:
            if wanted(operation):
                operation.database_forwards(app, editor, None, None)


apply(lambda operation: isinstance(operation, CreateExtension | CreateCollation))
settings.MIGRATION_MODULES = {app.label: None for app in apps.get_app_configs()}
call_command("migrate", run_syncdb=True, interactive=False, skip_checks=True, verbosity=0)
apply(lambda operation: type(operation).__name__.startswith("Install"))  # NetBox's triggers

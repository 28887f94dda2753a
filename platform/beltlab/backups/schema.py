"""The database's tables as they were after some set of migrations."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from beltlab.backups.tables import Model, tables
from estimators.errors import BadInput

Migration = tuple[str, str]


def applied_migrations() -> list[Migration]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def tables_after(migrations: Iterable[Migration], whose: str) -> list[Model]:
    loader = MigrationLoader(None)
    nodes = _nodes(loader, set(migrations), whose)
    return tables(loader.project_state(nodes).apps) if nodes else []


def rebuild_to(migrations: list[Migration]) -> None:
    """Drops what is there. Going backwards instead would need every migration to be reversible."""
    if (applied := applied_migrations()) == migrations:
        return
    with connection.schema_editor() as editor:
        for model in tables_after(applied, "The database"):
            editor.execute(
                editor.sql_delete_table % {"table": editor.quote_name(model._meta.db_table)}
            )
        if applied:
            MigrationRecorder(connection).flush()
    executor = MigrationExecutor(connection)
    wanted, graph = _nodes(executor.loader, set(migrations), "The backup"), executor.loader.graph
    # Planned here: given a target that is already passed, the executor would go back to it.
    steps = dict.fromkeys(step for node in wanted for step in graph.forwards_plan(node))
    executor.migrate(wanted, plan=[(graph.nodes[step], False) for step in steps])


def _nodes(loader: MigrationLoader, migrations: set[Migration], whose: str) -> list[Migration]:
    for key, squashed in loader.replacements.items():
        if migrations >= (replaced := set(squashed.replaces)):
            migrations = migrations - replaced | {key}
    if unknown := sorted(migrations - set(loader.graph.nodes)):
        raise BadInput(
            f"{whose} is from a later release: this one lacks the migration "
            f"{'.'.join(unknown[0])}. Upgrade Beltlab first."
        )
    return sorted(migrations)

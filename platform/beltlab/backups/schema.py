"""The database's tables as they were after some set of migrations."""

from collections.abc import Iterable

from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

from beltlab.backups.tables import ModelClass, tables
from estimators.errors import BadInput

MigrationKey = tuple[str, str]
"""An app's label and a migration's name, as Django's graph has them."""


def applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def tables_after(migrations: Iterable[MigrationKey], whose: str) -> list[ModelClass]:
    """Build the models that these migrations describe. `whose` names their source in an error."""
    loader = MigrationLoader(None)
    nodes = _graph_nodes(loader, set(migrations), whose)
    if not nodes:
        return []
    return tables(loader.project_state(nodes).apps)


def rebuild_to(migrations: list[MigrationKey]) -> None:
    """Drop all tables, and apply just these migrations.

    Going backwards instead would need every migration to be reversible.
    """
    applied = applied_migrations()
    if applied == migrations:
        return
    _drop_tables(applied)
    _apply(migrations)


def _drop_tables(applied: list[MigrationKey]) -> None:
    with connection.schema_editor() as editor:
        for model in tables_after(applied, "The database"):
            table = editor.quote_name(model._meta.db_table)
            editor.execute(editor.sql_delete_table % {"table": table})
        if applied:
            MigrationRecorder(connection).flush()


def _apply(migrations: list[MigrationKey]) -> None:
    executor = MigrationExecutor(connection)
    graph = executor.loader.graph
    targets = _graph_nodes(executor.loader, set(migrations), "The backup")
    # Planned here: given a target that is already passed, the executor would go back to it.
    steps = []
    for target in targets:
        for step in graph.forwards_plan(target):
            if step not in steps:
                steps.append(step)
    backwards = False
    executor.migrate(targets, plan=[(graph.nodes[step], backwards) for step in steps])


def _graph_nodes(
    loader: MigrationLoader, migrations: set[MigrationKey], whose: str
) -> list[MigrationKey]:
    """Name the migrations as this release does, which may squash some. Refuse unknown ones."""
    for squashed_key, squashed in loader.replacements.items():
        replaced = set(squashed.replaces)
        if replaced <= migrations:
            migrations = (migrations - replaced) | {squashed_key}
    unknown = migrations - set(loader.graph.nodes)
    if unknown:
        app, name = min(unknown)
        raise BadInput(
            f"{whose} is from a later release: this one lacks the migration {app}.{name}. "
            "Upgrade Beltlab first."
        )
    return sorted(migrations)

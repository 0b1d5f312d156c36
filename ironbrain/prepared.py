"""Queries that are compiled once. Building and compiling a queryset costs ten times what a lookup by key does.

Use it only for what every call pays. Nothing is kept but the SQL, how to convert its columns, and PostgreSQL's plan.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db import connections, router
from django.db.models import Expression, Field, Model, QuerySet

RowT = TypeVar("RowT")


class Parameter(Expression):
    """Stands in a filter for a value of that field, which is given when the query runs."""

    def __init__(self, name: str, field: "Field[Any, Any]") -> None:
        super().__init__(output_field=field)
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class Prepared(Generic[RowT]):
    """A function that builds a queryset, and the field type of each of its parameters:

    rules_of = Prepared(lambda owner: Rule.objects.filter(owner=owner), owner=UUIDField())
    rules_of(owner=person.id)  # a list of rules
    """

    def __init__(self, build: Callable[..., QuerySet[Any, RowT]], **fields: "Field[Any, Any]") -> None:
        self._build, self._fields = build, fields

    @cached_property
    def _compiled(self) -> tuple[QuerySet[Any, RowT], Any, str, tuple[Any, ...]]:
        queryset = self._build(**{name: Parameter(name, field) for name, field in self._fields.items()})
        compiler = queryset.all().query.get_compiler(queryset.db)
        sql, slots = compiler.as_sql()
        converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda _columns: converters
        return queryset, compiler, sql, tuple(slots)

    def __call__(self, **values: Any) -> list[RowT]:
        template, compiled, sql, slots = self._compiled
        connection = connections[compiled.using]
        parameters = [
            slot.output_field.get_db_prep_value(values[slot.name], connection) if isinstance(slot, Parameter) else slot
            for slot in slots
        ]
        # The best plan for the mail index depends on the folder.
        rows = fetch(connection, sql, parameters, keep_plan=template.model._meta.app_label not in settings.INDEX_APPS)
        if not rows:
            return []
        compiler, queryset = copy.copy(compiled), template.all()
        compiler.connection, compiler.execute_sql = connection, lambda *_, **__: [rows]
        queryset.query.get_compiler = lambda *_, **__: compiler  # type: ignore[method-assign]
        return list(queryset)

    def first(self, **values: Any) -> RowT | None:
        return next(iter(self(**values)), None)


def insert(row: Model) -> None:
    """Saves a new row of a model that has one table, without its `save` method and signals."""
    connection = connections[router.db_for_write(type(row))]
    sql, fields = _insertion(type(row))
    values = [field.get_db_prep_save(field.pre_save(row, True), connection) for field in fields]
    [[key]] = fetch(connection, sql, values)
    row.pk = row.pk or key
    row._state.adding, row._state.db = False, connection.alias


def fetch(connection: Any, sql: str, parameters: Sequence[Any], *, keep_plan: bool = True) -> list[Any]:
    if keep_plan and connection.vendor == "postgresql":
        return list(connection.fetch_planned(sql, parameters))
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())


@cache
def _insertion(model: type[Model]) -> tuple[str, list["Field[Any, Any]"]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns, slots = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({slots}) RETURNING "{meta.pk.column}"', fields

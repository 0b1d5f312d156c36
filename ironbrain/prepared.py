"""Queries that are compiled once. Building and compiling a queryset costs ten times what a lookup by key does.

Use it only for what every call pays. Nothing is kept but the SQL, how to convert its columns, and PostgreSQL's plan.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.conf import settings
from django.db import connections
from django.db.models import Expression, Field, QuerySet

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
        compiler = copy.copy(compiled)
        connection = compiler.connection = connections[compiled.using]
        parameters = [
            slot.output_field.get_db_prep_value(values[slot.name], connection) if isinstance(slot, Parameter) else slot
            for slot in slots
        ]
        compiler.as_sql = lambda: (sql, parameters)
        queryset = template.all()
        queryset.query.get_compiler = lambda *_, **__: compiler  # type: ignore[method-assign]
        if connection.vendor != "postgresql" or template.model._meta.app_label in settings.INDEX_APPS:
            return list(queryset)  # The best plan for the mail index depends on the folder.
        with _planned_once(connection):
            return list(queryset)

    def first(self, **values: Any) -> RowT | None:
        return next(iter(self(**values)), None)


@contextmanager
def _planned_once(connection: Any) -> Iterator[None]:
    """Lets PostgreSQL keep the plan. Django's option for that would hold for every query, and breaks some."""
    from django.db.backends.postgresql.base import ServerBindingCursor  # Only there is psycopg worth loading.

    connection.close_if_health_check_failed()
    connection.ensure_connection()
    driver = connection.connection
    usual = driver.cursor_factory, driver.prepare_threshold
    driver.cursor_factory, driver.prepare_threshold = ServerBindingCursor, 0
    try:
        yield
    finally:
        driver.cursor_factory, driver.prepare_threshold = usual

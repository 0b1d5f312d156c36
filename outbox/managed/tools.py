"""The six operations of a family."""

from typing import Any, cast
from uuid import UUID

from pydantic import Field, create_model
from pydantic.alias_generators import to_pascal
from pydantic.json_schema import SkipJsonSchema

from ironbrain.accounts.access import Caller
from ironbrain.catalog.registry import Operation, declare
from ironbrain.catalog.schemas import Arguments, Page
from outbox.kinds import ActionArguments
from outbox.listing import Filters, narrowed, paged
from outbox.managed import changes
from outbox.managed.family import ExternalId, Family
from outbox.proposals import action_kind

LOOKUPS = {"name_contains": "name__icontains", "enabled": "enabled", "external_id": "external_id"}


class FamilyFilters(Filters):
    name_contains: str = Field("", max_length=100)
    enabled: bool | None = None
    external_id: ExternalId = ""


class ChangeArguments(ActionArguments):
    account_id: SkipJsonSchema[None] = None


def declare_family(family: Family[Any]) -> None:
    _declare_reads(family)
    noun, fields = family.noun, family.settings.model_fields
    required = {name: (field.annotation, field) for name, field in fields.items()}
    optional = {name: (f.rebuild_annotation(), Field(None, description=f.description)) for name, f in fields.items()}
    keyed = optional | {"external_id": (ExternalId, Field(min_length=1, description="Your own id for it"))}
    upsert = f"Propose changing the {noun} with this externalId, or creating it if there is none."
    update = f"Propose changes to one {noun}. Settings that you leave out stay."
    declare_change(family, "create", changes.Create, "POST ", f"Propose a new {noun}. {family.about}", required)
    declare_change(family, "upsert", changes.Upsert, "PUT ", upsert, keyed)
    declare_change(family, "update", changes.Update, "PATCH /{id}", update, optional)
    declare_change(family, "delete", changes.Delete, "DELETE /{id}", f"Propose deleting one {noun}.", {})


def declare_change(
    family: Family[Any], verb: str, base: type[changes.ManagedKind], route: str, description: str, fields: Any
) -> None:
    """`route` is the method and what follows the family's own path."""
    name, (method, path) = f"{family.plural}_{verb}", route.split(" ")
    fields = ({f"{family.noun}_id": (UUID, ...)} if path else {}) | fields
    attributes = {
        "__module__": type(family).__module__,
        "family": family,
        "name": name,
        "label": family.labels[verb],
        "icon": family.icon,
        "route": f"{method} {family.scope}{path.format(id=f'{{{family.noun}Id}}')}",
        "description": description,
        "arguments": create_model(to_pascal(name), __base__=ChangeArguments, **fields),
        "scope": f"{family.scope}:write",
    }
    action_kind(type(to_pascal(name), (base,), attributes))


def _declare_reads(family: Family[Any]) -> None:
    noun, plural, key = family.noun, family.plural, f"{family.noun}_id"
    page: Any = create_model(to_pascal(f"{plural}_page"), __base__=Page[family.shown])  # type: ignore[name-defined]
    id_field: Any = {key: (UUID, ...)}

    def list_rows(caller: Caller, arguments: FamilyFilters) -> Any:
        rows = narrowed(caller, family.visible(caller), arguments, **LOOKUPS)
        return page(**paged(rows, arguments, lambda found: [family.describe(caller, row) for row in found]))

    def get_row(caller: Caller, arguments: Arguments) -> Any:
        return family.describe(caller, family.access(caller, getattr(arguments, key)), in_full=True)

    list_rows.__module__ = get_row.__module__ = type(family).__module__
    declare(
        Operation(
            name=f"{plural}_list",
            description=f"Your user's {plural}, newest first. {family.about}",
            input=FamilyFilters,
            output=cast(Any, page),
            run=list_rows,
            route=f"GET {family.scope}",
            scope=family.scope,
        )
    )
    declare(
        Operation(
            name=f"{plural}_get",
            description=f"One {noun}, with all its settings.",
            input=create_model(to_pascal(f"{plural}_get"), __base__=Arguments, **id_field),
            output=family.shown,
            run=get_row,
            route=f"GET {family.scope}/{{{noun}Id}}",
            scope=family.scope,
        )
    )

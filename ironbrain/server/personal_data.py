"""Exporting and erasing what is stored about a person or an organization. Both follow the foreign keys."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.db.models import CASCADE, SET_NULL, Field, Model, Q, QuerySet, RestrictedError
from django.db.models.deletion import get_candidate_relations_to_delete

from ironbrain import keys
from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, Invitation, Organization, Person
from ironbrain.accounts.people import remove_member
from ironbrain.events.models import Event
from ironbrain.server.backups import json_lines, new_archive, snapshot
from ironbrain.server.retention import BATCH, delete_in_batches
from ironbrain.server.signals import forget_before

SECRET_COLUMN = re.compile(r"^sealed_|^password$|_hash$")
# Their tables hold tokens and second factors, under names of their own.
SIGN_IN_APPS = ("oauth2_provider", "mfa")


def export(subject: Person | Organization, path: Path) -> None:
    """A ZIP file with one file of JSON lines for each table. It holds no secret, sealed or hashed."""
    with keys.private_file(path, os.replace) as file, new_archive(file) as archive, snapshot():
        for model, conditions in _belongings(subject).items():
            rows = model._base_manager.filter(reduce(or_, conditions))
            if model._meta.app_label in SIGN_IN_APPS or not rows.exists():
                continue
            columns = [each.attname for each in model._meta.concrete_fields if not SECRET_COLUMN.search(each.name)]
            with archive.open(f"{model._meta.db_table}.jsonl", "w", force_zip64=True) as table:
                table.writelines(json_lines(rows.values(*columns)))


def erase_organization(organization: Organization) -> None:
    """Its people stay, since they may belong to others."""
    Organization.objects.filter(id=organization.id).update(agents_paused=True)
    delete_in_batches(Event.objects.filter(organization=organization))
    # Its history first, piece by piece: in one transaction it would fill the memory, and lock others out of SQLite.
    for relation in _references(Organization, CASCADE):
        if (rows := relation.model._base_manager.filter(**{relation.name: organization})).count() > BATCH:
            with suppress(RestrictedError):
                delete_in_batches(rows)
    organization.delete()
    forget_before.send(None, cutoff=None)


def erase_person(person: Person) -> None:
    """An organization goes with its only member. Shared accounts pass on, as when their owner leaves."""
    owned = [person, *person.memberships.all(), *person.accounts.all(), *person.agents.all()]
    named_in_admin = [str(row.pk) for row in owned]
    with transaction.atomic():
        for member in person.memberships.order_by("organization_id"):
            if member.organization.memberships.count() == 1:
                member.organization.delete()
            else:
                remove_member(Caller(member), member)
        Invitation.objects.filter(email__iexact=person.email).delete()
        LogEntry.objects.filter(object_id__in=named_in_admin).delete()
        _delete_or_blank(person)
    forget_before.send(None, cutoff=None)


def _delete_or_blank(row: Model) -> None:
    """An action on a colleague's account is that colleague's record. Its agent and person stay, without a name."""
    try:
        row.delete()
    except RestrictedError:
        for relation in _references(type(row), CASCADE):
            for child in relation.model._base_manager.filter(**{relation.name: row}):
                _delete_or_blank(child)
        blanks: dict[type[Model], dict[str, Any]] = {
            Person: {"email": f"{row.pk}@erased.invalid", "name": "", "password": "!", "is_active": False},
            Agent: {"name": "Erased agent", "token_hash": None},
        }
        type(row)._base_manager.filter(pk=row.pk).update(**blanks[type(row)])


def _belongings(subject: Person | Organization) -> dict[type[Model], list[Q]]:
    found: dict[type[Model], list[Q]] = defaultdict(list)

    def follow(model: type[Model], condition: Q, path: tuple[type[Model], ...]) -> None:
        found[model].append(condition)
        rows: QuerySet[Any] = model._base_manager.filter(condition)
        for relation in _references(model, CASCADE):
            if relation.model not in path:
                follow(relation.model, Q(**{f"{relation.name}__in": rows}), (*path, model))
        for shared in model._meta.local_many_to_many:  # such as an action's attachments
            found[shared.related_model].append(Q(pk__in=rows.values(shared.name)))

    follow(type(subject), Q(pk=subject.pk), ())
    for relation in _references(type(subject), SET_NULL):  # what a person did in places that are not theirs
        found[relation.model].append(Q(**{relation.name: subject}))
    if isinstance(subject, Organization):  # Its rows name people by id alone.
        found[Person].append(Q(pk__in=subject.memberships.values("person")))
    return found


def _references(model: type[Model], on_delete: Any) -> Iterator["Field[Any, Any]"]:
    for relation in get_candidate_relations_to_delete(model._meta):
        if relation.on_delete is on_delete and relation.model is model:  # type: ignore[attr-defined]
            yield relation.field  # type: ignore[attr-defined]

"""Walks every registered model, with a marker planted in each column that can hold text."""

import uuid
from itertools import count

import pytest
from django.apps import apps
from django.contrib import admin
from django.db import models
from django.urls import reverse
from django.utils import timezone
from oauth2_provider.models import Application

from ironbrain.accounts.admin_site import MetadataAdmin
from ironbrain.accounts.models import Person
from ironbrain.events.models import Event
from tests.ironbrain.accounts.visitors import sign_in
from tests.lab.environment import PASSWORD

# The only text that the admin may show or search: these columns in any model, and those named with their model.
METADATA = {
    *("kind", "time_zone", "scopes", "features", "account_ids", "sha256"),
    *("person.email", "person.name", "invitation.email", "organization.name", "agent.name", "event.type", "event.data"),
    *("connectedaccount.name", "calendar.name", "calendaraccount.url", "identity.address", "folder.role"),
    *(f"mailaccount.{name}" for name in ("address", "username", "imap_url", "smtp_url", "oauth")),
    *("client_id", "application.name", "application.redirect_uris", "authorization.resource"),
    *("grant.provider", "grant.address", "mention.source", "mention.item"),
    *("connector.host", "connector.local_name", "connector.protocol_version", "tool.name"),
    *("inbox.name", "builtinagent.name", "builtinagent.model", "webhook.name", "delivery.type"),
}
PLAIN_VALUES = {
    models.BooleanField: lambda: False,
    models.DateField: timezone.now,
    models.IntegerField: lambda: 1,
    models.FloatField: lambda: 1,
    models.UUIDField: uuid.uuid4,
}


class Planter:
    def __init__(self):
        self.rows, self.hidden, self.numbers = {}, {}, count(100)

    def row(self, model):
        if model not in self.rows:
            fields = [field for field in model._meta.concrete_fields if not field.auto_created]
            row = self.rows[model] = model(**{field.name: self.value(field) for field in fields})
            row.save_base(force_insert=True)
        return self.rows[model]

    def value(self, field):
        if field.is_relation:
            return None if field.related_model is field.model else self.row(field.related_model)
        if field.choices:
            return field.choices[0][0]
        if isinstance(field, models.JSONField):
            return [self.marker(field)] if field.default is list else {"code": "failed", "text": self.marker(field)}
        if isinstance(field, models.BinaryField):
            return self.marker(field).encode()
        if isinstance(field, models.CharField | models.TextField):
            return self.marker(field)
        return next(make() for kind, make in PLAIN_VALUES.items() if isinstance(field, kind))

    def marker(self, field):
        marker, name = f"zq{next(self.numbers)}", f"{field.model._meta.model_name}.{field.name}"
        if len(marker) > (field.max_length or len(marker)):
            marker = marker.replace("zq", "ж")
        if not METADATA & {name, field.name}:
            self.hidden[marker] = field
        return marker


@pytest.fixture
def staff(owner):
    Person.objects.filter(id=owner.person.id).update(is_staff=True, is_superuser=True)
    return owner.browser()


def address(model, page, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def by_label(found):
    return pytest.mark.parametrize("model", sorted(found, key=str), ids=lambda model: model._meta.label)


def test_every_model_has_search_and_filters():
    ours = [model for model in apps.get_models() if model.__module__.startswith(("ironbrain", "outbox", "mcpserver"))]
    assert [model for model in ours if model._meta.managed and not admin.site.is_registered(model)] == []
    for model, page in admin.site._registry.items():
        assert isinstance(page, MetadataAdmin) and page.search_fields and page.list_filter, model


@pytest.mark.promise(10)
@by_label(admin.site._registry)
def test_it_shows_searches_and_filters_metadata_only(staff, model):
    planter = Planter()
    row, listing = planter.row(model), address(model, "changelist")
    pages = [staff.get(listing), *(staff.get(address(model, page, row.pk)) for page in ("change", "history"))]
    assert [page.status_code for page in pages] == [200] * 3
    assert row in pages[0].context["cl"].result_list
    shown = "".join(page.text for page in pages)
    assert [str(field) for marker, field in planter.hidden.items() if marker in shown] == []

    search = admin.site.get_model_admin(model).get_search_results
    for marker, field in planter.hidden.items():
        assert not search(pages[0].wsgi_request, model._default_manager.all(), marker)[0].exists(), field
        if issubclass(model, field.model):
            assert staff.get(listing, {f"{field.name}__contains": marker}).status_code == 400, field


@pytest.mark.promise(8)
@by_label(set(admin.site._registry) - {Application})
def test_it_adds_changes_and_deletes_nothing(staff, model):
    """But for OAuth clients, which anyone may register, and which reach nothing without a person's consent."""
    row = Planter().row(model)
    writes = [address(model, "add"), address(model, "change", row.pk), address(model, "delete", row.pk)]
    assert [staff.post(each, {"post": "yes"}).status_code for each in writes] == [403] * 3
    assert set(admin.site.get_model_admin(model).actions) <= {"deactivate", "activate", "revoke"}


@by_label(admin.site._registry)
def test_each_filter_on_offer_works(staff, model):
    Planter().row(model)
    changelist = staff.get(address(model, "changelist")).context["cl"]
    for offer in changelist.filter_specs:
        *_, choice = offer.choices(changelist)
        assert staff.get(address(model, "changelist") + choice["query_string"]).status_code == 200, choice


def test_it_signs_in_through_allauth_and_is_for_staff(staff, teammate, client):
    assert client.get("/admin/", follow=True).request["PATH_INFO"] == "/accounts/login/"
    client.post("/admin/login/", {"username": "robin@example.test", "password": PASSWORD})
    assert "_auth_user_id" not in client.session
    assert teammate.browser().get("/admin/", follow=True).status_code == 403
    assert staff.get("/admin/").status_code == 200


def test_staff_can_shut_out_another_person_and_let_them_back(staff, owner, teammate):
    agent, both = teammate.agent(), [owner.person.id, teammate.person.id]
    staff.post("/admin/accounts/person/", {"action": "deactivate", "_selected_action": both})
    assert not sign_in(teammate.person.email, PASSWORD)
    assert agent.http.get("/api/capabilities").status_code == 401
    staff.post("/admin/accounts/person/", {"action": "activate", "_selected_action": both})
    assert sign_in(teammate.person.email, PASSWORD)


def test_staff_can_revoke_any_agent_and_are_named_for_it(staff, owner, outsider):
    agent = outsider.agent()
    staff.post("/admin/accounts/agent/", {"action": "revoke", "_selected_action": agent.row.id})
    assert agent.http.get("/api/capabilities").status_code == 401
    assert Event.objects.get(type="agent.revoked").person == owner.person

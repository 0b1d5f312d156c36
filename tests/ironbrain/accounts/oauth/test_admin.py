import re

import pytest
from oauth2_provider.models import Application

from ironbrain.accounts.models import Person
from tests.ironbrain.accounts.oauth.flow import CALLBACK, Flow, answer_of, call

CLIENTS = "/admin/oauth2_provider/application"


@pytest.fixture
def staff(signed_in, owner):
    Person.objects.filter(id=owner.person.id).update(is_staff=True, is_superuser=True)
    return signed_in


def test_an_admin_registers_a_client_ahead_and_later_removes_it_with_its_tokens(staff):
    form = {"name": "Team bot", "redirect_uris": CALLBACK, "client_type": "confidential"}
    page = staff.post(f"{CLIENTS}/add/", form, follow=True).text
    secret = re.search(r"this once: (\w+)", page)[1]
    flow = Flow(staff, re.search(r"Client id: (\w+)", page)[1])
    address = f"{CLIENTS}/{Application.objects.get().id}"

    assert secret not in staff.get(f"{address}/change/").text
    assert "An admin registered this client" in flow.ask().text
    token = flow.exchange(answer_of(flow.allow())["code"], client_secret=secret).json()["access_token"]
    assert call(token).status_code == 200

    staff.post(f"{address}/delete/", {"post": "yes"})

    assert call(token).status_code == 401


def test_an_admin_cannot_register_plain_http_on_another_host(staff):
    form = {"name": "Bot", "redirect_uris": "http://client.example/callback", "client_type": "public"}

    assert "http on a loopback address" in staff.post(f"{CLIENTS}/add/", form).text
    assert not Application.objects.exists()


@pytest.mark.parametrize("model", ["accesstoken", "refreshtoken", "grant", "idtoken"])
def test_staff_cannot_make_tokens(staff, model):
    assert staff.get(f"/admin/oauth2_provider/{model}/add/").status_code == 404

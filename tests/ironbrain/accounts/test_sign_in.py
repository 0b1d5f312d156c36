import pytest
from django.urls import get_resolver

from ironbrain.accounts.models import Person
from tests.ironbrain.accounts.visitors import NEW_PASSWORD, sign_in
from tests.lab.environment import PASSWORD


@pytest.mark.parametrize("typed", ["robin@example.test", " Robin@Example.TEST "])
def test_a_person_signs_in_however_they_type_their_address(owner, typed):
    assert sign_in(typed, PASSWORD).get("/outbox").status_code == 200


def test_a_wrong_password_and_a_deactivated_person_are_refused(owner):
    assert not sign_in(owner.person.email, "wrong")
    Person.objects.update(is_active=False)
    assert not sign_in(owner.person.email, PASSWORD)


def test_guessing_locks_the_address(owner):
    for _ in range(5):
        sign_in(owner.person.email, "wrong")
    assert not sign_in(owner.person.email, PASSWORD)


@pytest.mark.parametrize(("asked", "reached"), [("/connections", "/connections"), ("https://other.test/", "/outbox")])
def test_sign_in_returns_to_our_own_pages_only(owner, client, asked, reached):
    response = client.post("/accounts/login/", {"login": owner.person.email, "password": PASSWORD, "next": asked})
    assert response.url == reached


@pytest.mark.promise(8)
def test_nothing_signs_up_or_mails_a_key():
    names = {name for name in get_resolver().reverse_dict if isinstance(name, str) and name.startswith("account_")}
    assert names == {
        "account_login",
        "account_logout",
        "account_inactive",
        "account_change_password",
        "account_reauthenticate",
    }


def test_signing_out_needs_a_post(owner):
    browser = owner.browser()
    browser.get("/accounts/logout/")
    assert browser.get("/outbox").status_code == 200
    browser.post("/accounts/logout/")
    assert browser.get("/outbox").status_code == 302


def test_changing_the_password_needs_the_old_one_and_signs_other_browsers_out(owner):
    here, elsewhere = owner.browser(), owner.browser()
    new = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    assert here.post("/settings/profile/password", new | {"oldpassword": "wrong"}).status_code == 200
    assert here.post("/settings/profile/password", new | {"oldpassword": PASSWORD}).url == "/settings/profile"
    assert (here.get("/outbox").status_code, elsewhere.get("/outbox").status_code) == (200, 302)
    assert sign_in(owner.person.email, NEW_PASSWORD)


def test_the_profile_sets_name_and_time_zone_and_nothing_else(owner):
    browser = owner.browser()
    assert "Select a valid choice" in browser.post("/settings/profile", {"time_zone": "Mars/Olympus"}).text
    browser.post("/settings/profile", {"name": "Robin Ito", "time_zone": "Asia/Tokyo", "is_staff": "on"})
    assert Person.objects.values_list("name", "time_zone", "is_staff").get() == ("Robin Ito", "Asia/Tokyo", False)


def test_a_person_without_an_organization_is_told_so(teammate):
    browser = teammate.browser()
    teammate.membership.delete()
    assert "You are in no organization" in browser.get("/outbox").text


def test_pages_speak_the_browsers_language_until_the_person_chooses(owner, client):
    browser, german = owner.browser(), {"Accept-Language": "de-AT,de;q=0.9,en;q=0.5"}
    assert '<html lang="de">' in client.get("/accounts/login/", headers=german).text
    assert '<html lang="de">' in browser.get("/outbox", headers=german).text
    assert '<html lang="en">' in browser.get("/outbox", headers={"Accept-Language": "fr"}).text
    browser.post("/settings/profile", {"time_zone": "UTC", "language": "en"})
    assert '<html lang="en">' in browser.get("/outbox", headers=german).text


def test_behind_a_proxy_one_clients_guesses_lock_out_nobody_else(owner, client, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    for number in range(11):
        guess = {"login": f"nobody{number}@example.test", "password": "wrong"}
        refused = client.post("/accounts/login/", guess, headers={"X-Forwarded-For": "192.0.2.1"})
    assert "Too many failed" in refused.text
    login = {"login": owner.person.email, "password": PASSWORD}
    assert client.post("/accounts/login/", login, headers={"X-Forwarded-For": "192.0.2.2"}).url == "/outbox"

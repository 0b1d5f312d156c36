import json
from datetime import timedelta

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import translation

from ironbrain.accounts.models import Membership, Person
from ironbrain.accounts.problems import report_problem
from outbox.notices import mail, tasks
from outbox.notices.models import Device, Notice
from tests.cast import at_once, pass_time, statements
from tests.ironbrain.accounts.visitors import NEW_PASSWORD
from tests.lab.environment import PASSWORD

SETTINGS = "/settings/notifications"
SECRET = "Salary of Kim"


def titles(phone):
    return [each["title"] for each in phone.shown]


def test_a_push_carries_a_count_and_a_bare_link_once(owner, outsider, propose, phone_of, after, client):
    phone, strangers = phone_of(owner), phone_of(outsider)
    action = propose(subject=SECRET)
    after(1)
    after(600)
    (shown,) = phone.shown
    assert (shown["title"], shown["body"], shown["url"]) == (
        "1 action waits for your approval",
        "",
        action["reviewUrl"],
    )
    assert "Kim" not in str(shown)
    assert client.get(shown["url"]).url.startswith("/accounts/login/")
    assert strangers.shown == []


def test_a_burst_is_one_push_and_the_next_keeps_its_distance(owner, propose, phone_of, after, settings):
    phone = phone_of(owner)
    for number in range(12):
        propose(subject=f"Number {number}")
        tasks.tell()
    after(0.6)
    assert [(each["title"], each["url"]) for each in phone.shown] == [
        ("12 actions wait for your approval", f"{settings.PUBLIC_URL}/outbox")
    ]
    propose()
    after(0.6)
    assert len(phone.shown) == 1
    after(2)
    assert titles(phone)[1:] == ["1 action waits for your approval"]


def test_nobody_is_told_of_what_is_allowed_decided_or_expired(owner, propose, phone_of, relay, after):
    phone, decided, _expiring = phone_of(owner), propose(), propose(subject="Expires")
    owner.set_mode("send_email", "AllowAlways")
    propose(subject="Allowed")
    tasks.tell()
    owner.reject(decided)
    pass_time(days=8)
    after(600)
    assert (phone.shown, relay.deliveries, Notice.objects.count()) == ([], [], 0)


def test_an_unknown_outcome_is_told(owner, propose, smtp, phone_of, after):
    phone = phone_of(owner)
    smtp.drop_reply("MESSAGE")
    assert owner.carry_out(propose()).status == "unknown"
    after(1)
    assert titles(phone) == ["1 action needs your attention"]


@pytest.mark.promise(8)
def test_mail_comes_only_for_what_still_waits_after_a_while(owner, propose, relay, smtp, after):
    early = propose()
    after(20)
    late = propose(subject=SECRET)
    owner.reject(early)
    after(20)
    assert relay.deliveries == []
    after(11)
    after(600)
    (delivery,) = relay.deliveries
    assert (delivery.recipients, delivery.message["Subject"]) == (
        ["robin@example.test"],
        "1 action waits for your approval",
    )
    assert late["reviewUrl"] in delivery.message.get_content().split()
    assert owner.browser().get(delivery.message.get_content().split()[-1]).status_code == 200
    assert b"Kim" not in delivery.raw and smtp.deliveries == []


def test_mail_bundles_and_can_be_turned_off(owner, propose, relay, after):
    for number in range(3):
        propose(subject=f"Number {number}")
        after(1)
    after(27.5)
    after(600)
    assert [each.message["Subject"] for each in relay.deliveries] == ["3 actions wait for your approval"]
    propose()
    after(1)
    owner.browser().post(SETTINGS, {"mail_after_minutes": 0})
    after(600)
    assert len(relay.deliveries) == 1


def test_details_go_only_where_the_person_chose_and_stay_one_line(owner, propose, phone_of, relay, after):
    phone = phone_of(owner)
    phone.browser.post(SETTINGS, {"details_in_push": "on", "mail_after_minutes": 10})
    propose(subject="Salary\u202e of Kim")
    for number in range(6):
        propose(subject=f"{number}" + "𠮷" * 190)
    after(11)
    lines = phone.shown[0]["body"].splitlines()
    assert len(lines) == 5 and lines[0].endswith(SECRET)
    assert "Kim" not in relay.deliveries[0].message.get_content()
    phone.browser.post(SETTINGS, {"details_in_mail": "on", "mail_after_minutes": 10})
    propose(subject=SECRET)
    after(11)
    assert phone.shown[1]["body"] == "" and SECRET in relay.deliveries[1].message.get_content()


def test_the_owner_is_told_of_a_failing_login_unless_it_is_repaired(owner, teammate, sender, phone_of, relay, after):
    teammate.given(sender, "approver")
    phone, colleagues = phone_of(owner), phone_of(teammate)
    report_problem(sender, "The password was refused.")
    after(1)
    assert (titles(phone), colleagues.shown) == (["The login of 1 account stopped working"], [])
    assert "The password was refused." in phone.browser.get(phone.shown[0]["url"]).text
    sender.problem = ""
    sender.save()
    after(600)
    assert relay.deliveries == []


def test_it_speaks_the_chosen_language_or_else_the_browsers(owner, propose, phone_of, after, monkeypatch):
    monkeypatch.setattr("outbox.notices.wording.ngettext", lambda *_: f"%d {translation.get_language()}")
    phone = phone_of(owner)
    login = {"login": owner.person.email, "password": PASSWORD}
    Client().post("/accounts/login/", login, headers={"Accept-Language": "de-CH"})
    propose()
    after(3)
    phone.browser.post("/settings/profile", {"time_zone": "UTC", "language": "en"})
    propose()
    after(3)
    assert titles(phone) == ["1 de", "1 en"]


@pytest.mark.parametrize("count", [1, 2])
def test_the_link_leads_into_the_right_organization(owner, outsider, sender, propose, phone_of, after, count):
    Membership.objects.create(person=outsider.person, organization=owner.organization).shares.create(
        account=sender, level="approver"
    )
    phone = phone_of(outsider)
    for number in range(count):
        propose(subject=f"{SECRET} {number}")
    after(1)
    page = phone.browser.get(phone.shown[0]["url"], follow=True).text
    assert SECRET in page and "You are now working in Northwind" in page


def test_a_failure_is_shown_and_retried_and_a_gone_device_is_dropped(owner, propose, phone_of, after):
    phone, gone = phone_of(owner), phone_of(owner)
    phone.status, gone.status = 503, 410
    propose()
    after(1)
    assert "status 503" in phone.browser.get(SETTINGS).text and Device.objects.count() == 1
    phone.status = 201
    after(6)
    assert len(phone.shown) == 1 and "status 503" not in phone.browser.get(SETTINGS).text


def test_mail_is_retried_and_given_up_in_the_end(owner, propose, relay, after, caplog):
    relay.refuse("MAIL", "451 Later", times=100)
    propose()
    for _ in range(10):
        after(31)
    assert relay.connections == 6 and not Notice.objects.exists()
    assert "code 451" in caplog.text


def test_a_private_push_address_is_not_reached(owner, phone_of, settings):
    phone = phone_of(owner)
    settings.PRIVATE_HOSTS = []
    assert "private network" in phone.browser.post(f"{SETTINGS}/test", follow=True).text
    assert phone.shown == []


def test_the_test_mail_names_a_wrong_login(owner, relay, settings):
    settings.NOTICE_SMTP_PASSWORD = "not-the-one"
    page = owner.browser().post(f"{SETTINGS}/test", {"channel": "mail"}, follow=True).text
    assert "refused IRONBRAIN_SMTP_USER" in page and "not-the-one" not in page


@pytest.mark.parametrize(("name", "value"), [("URL", "mail.example.test"), ("FROM", "ironbrain")])
def test_bad_mail_settings_are_named_at_the_start(relay, settings, name, value):
    setattr(settings, {"URL": "NOTICE_SMTP_URL", "FROM": "NOTICE_FROM"}[name], value)
    with pytest.raises(ImproperlyConfigured, match=f"IRONBRAIN_SMTP_{name}"):
        mail.check_settings()


def test_a_bad_subscription_and_an_eleventh_device_are_refused(owner, phone_of):
    phone = phone_of(owner)
    good = phone.subscription
    endpoints = ["http://push.test/a", "https://me@push.test/a", "https:///a", "https://push.test:x/", 7]
    keys = [{}, good["keys"] | {"auth": "AAAA"}, good["keys"] | {"p256dh": "BA" * 44}]
    for bad in [
        None,
        [],
        *(good | {"endpoint": each} for each in endpoints),
        *(good | {"keys": each} for each in keys),
    ]:
        answer = phone.browser.post(f"{SETTINGS}/devices", {"subscription": json.dumps(bad)}, follow=True)
        assert "subscription is not valid" in answer.text, bad
    *_, last = (phone_of(owner) for _ in range(10))
    assert "at most 10 devices" in last.browser.get(SETTINGS).text
    assert Device.objects.count() == 10 and phone.path not in str(list(Device.objects.values()))


def test_a_device_goes_with_its_sign_out_and_with_the_old_password(owner, teammate, phone_of):
    leaving, _other, here = phone_of(owner), phone_of(owner), phone_of(owner)
    teammate.browser().post(f"{SETTINGS}/devices/{Device.objects.first().id}/remove")
    leaving.browser.post("/accounts/logout/")
    assert Device.objects.count() == 2
    passwords = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    here.browser.post("/settings/profile/password", passwords)
    assert Device.objects.count() == 1 and "This device" in here.browser.get(SETTINGS).text


def test_a_deactivated_person_is_told_nothing(owner, propose, phone_of, after):
    phone = phone_of(owner)
    propose()
    tasks.tell()
    Person.objects.update(is_active=False)
    after(1)
    assert phone.shown == []


def test_two_workers_tell_once(transactional_db, owner, propose, phone_of, monkeypatch):
    monkeypatch.setattr("outbox.notices.noticing.PUSH_DELAY", timedelta(0))
    phone = phone_of(owner)
    propose()
    at_once(tasks.tell, tasks.tell, tasks.tell)
    assert len(phone.shown) == 1


def test_proposing_pays_nothing_and_an_idle_run_makes_two_queries(owner, propose, phone_of, relay, after):
    phone_of(owner)
    with statements() as proposing:
        propose()
    assert not [query for query in proposing if "notices_" in query]
    after(1)
    with CaptureQueriesContext(connection) as idle:
        tasks.tell()
    assert len(idle) == 2

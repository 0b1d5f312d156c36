import re
from datetime import timedelta
from html import unescape

import pytest
from django.db.models import F

from ironbrain.accounts.models import ConnectedAccount, Membership, Person
from ironbrain.catalog.errors import Refusal
from ironbrain.events.models import Event
from outbox.integrations.calendars.models import CalendarAccount
from outbox.integrations.iserv import companions, connecting, sessions, tasks
from outbox.integrations.iserv.checkup import checkup
from outbox.integrations.iserv.models import IServAccount
from outbox.integrations.mail import imap as kept_connections
from outbox.integrations.mail.models import MailAccount
from tests.lab.environment import PASSWORD
from tests.outbox.integrations.iserv import samples
from tests.outbox.integrations.iserv.examples import connect
from tests.outbox.integrations.iserv.standin import CODE, USERNAME, Reply, redirect, refresh

NEW = "/connections/iserv/new"


def submit(browser, school, **changes):
    typed = {"school": school.host, "username": USERNAME, "password": PASSWORD}
    return browser.post(NEW, typed | changes, follow=True)


def enter_code(browser, asked, code):
    paused = unescape(re.search(r'name="paused" value="([^"]+)', asked.text)[1])
    return browser.post("/connections/iserv/code", {"paused": paused, "code": code}, follow=True)


@pytest.mark.parametrize("csrf", [True, False])
def test_a_person_connects_at_the_link_that_the_agent_gives(owner, make_school, csrf):
    school, agent = make_school(csrf=csrf), owner.agent()
    assert [name for name in agent.tools() if "iserv" in name] == ["iserv_auth_start_browser"]
    assert agent.refused("iserv_auth_status")["code"] == "missing_config"
    assert agent.call("iserv_auth_start_browser")["url"].endswith(NEW)

    shown = submit(owner.browser(), school)

    assert "Ida Funk" in shown.text
    assert "The messenger did not let us in" in shown.text
    status = agent.call("iserv_auth_status")
    assert (status["authenticated"], status["displayName"], school.logins) == (True, "Ida Funk", 1)
    stored = str(list(IServAccount.objects.values()))
    assert not [secret for secret in (PASSWORD, *school.sessions) if secret in stored]


@pytest.mark.parametrize(
    "typed",
    ["school.example", " HTTPS://School.Example/iserv/exercise?x=1 ", "http://school.example.", "school.example:443"],
)
def test_a_school_may_be_typed_in_any_usual_way(typed):
    assert connecting.read_school(typed) == "https://school.example"


@pytest.mark.parametrize("typed", ["", "my school", "ida:pw@school.example", "ftp://school.example", "a.example:99999"])
def test_what_is_no_school_is_refused(typed):
    with pytest.raises(Refusal, match="not a school's address"):
        connecting.read_school(typed)


@pytest.mark.parametrize("typed", ["Ida.Funk", " ida.funk@school.example", "Ida Funk"])
def test_an_account_may_be_typed_in_any_usual_way(typed):
    assert connecting.read_username(typed) == USERNAME


@pytest.mark.parametrize(
    ("typed", "alert", "said"),
    [
        ({"password": "wrong"}, None, "did not accept the password"),
        ({"username": "nobody"}, None, "does not know this account"),
        ({}, "Ihr Account ist gesperrt.", "has locked this account"),
        ({}, "Das Standardpasswort ist von außen gesperrt.", "initial password"),
        ({}, "Something new", "did not let this account in"),
        ({}, '</div></form><form action="/iserv/auth/twofactor/setup/confirm">', "Set it up in IServ first"),
    ],
)
def test_a_failed_login_names_its_cause(owner, school, typed, alert, said):
    school.alert = alert
    shown = submit(owner.browser(), school, **typed)
    assert said in shown.text
    assert PASSWORD not in shown.text
    assert (school.logins, IServAccount.objects.count()) == (1, 0)


@pytest.mark.parametrize("lead", [redirect, refresh, lambda url: Reply(body=form_to(url))])
def test_the_password_goes_to_no_other_origin(owner, school, make_school, lead):
    other = make_school()
    school.before.append(("GET /iserv/auth/login", lead(f"https://{other.host}/iserv/auth/login")))
    assert "leads on to another address" in submit(owner.browser(), school).text
    assert other.requests == []


def form_to(url):
    return f'<form action="{url}"><input name="_username"><input name="_password"></form>'


@pytest.mark.parametrize(
    ("reply", "said"), [(Reply(404), "No IServ"), (Reply(body="Hi"), "No IServ"), (Reply(503), "busy")]
)
def test_a_server_that_is_no_working_iserv_gets_no_password(owner, school, reply, said):
    school.before.append(("GET /iserv/", reply))
    assert said in submit(owner.browser(), school).text
    assert school.seen("POST") == []


def test_a_private_address_is_refused(owner, school, settings):
    settings.PRIVATE_HOSTS = []
    assert "IRONBRAIN_PRIVATE_HOSTS" in submit(owner.browser(), school).text
    assert school.requests == []


def test_the_second_factor_is_asked_for_until_it_is_right(owner, make_school):
    school, browser = make_school(second_factor=True), owner.browser()
    asked = submit(browser, school)
    assert PASSWORD not in asked.text
    assert "six digits" in (asked := enter_code(browser, asked, "12")).text
    assert "did not accept this code" in (asked := enter_code(browser, asked, "000000")).text
    assert not IServAccount.objects.exists()

    assert "is connected" in enter_code(browser, asked, f"{CODE[:3]} {CODE[3:]}").text

    assert owner.agent().call("iserv_exercise_list")["items"]
    assert school.logins == 1


def test_a_paused_sign_in_serves_only_its_person_and_only_briefly(owner, teammate, make_school, monkeypatch):
    school = make_school(second_factor=True)
    assert "run out" in enter_code(teammate.browser(), submit(owner.browser(), school), CODE).text
    monkeypatch.setattr(connecting, "CODE_SECONDS", -1)
    assert "run out" in enter_code(owner.browser(), submit(owner.browser(), school), CODE).text
    assert not IServAccount.objects.exists()


def test_only_its_owner_opens_the_page_and_no_viewer_connects(owner, teammate, account, school):
    teammate.given(account, "approver")
    path = f"/connections/iserv/{account.id}"
    assert teammate.browser().get(path).status_code == 404
    assert [teammate.browser().post(f"{path}/{step}").status_code for step in ("check", "add")] == [404, 404]
    assert "The login works" in owner.browser().post(f"{path}/check", follow=True).text
    Membership.objects.filter(id=teammate.membership.id).update(role="viewer")
    assert submit(teammate.browser(), school).status_code == 403


def test_the_admin_shows_no_secret(owner, account):
    Person.objects.update(is_staff=True, is_superuser=True)
    shown = owner.browser().get(f"/admin/iserv/iservaccount/{account.id}/change/").text
    assert account.name in shown
    assert account.sealed_session not in shown
    assert account.sealed_secret not in shown


def test_a_new_process_goes_on_with_the_stored_session(agent, school):
    school.expire(provider=True)
    agent.call("iserv_exercise_list")
    sessions.forget()
    school.requests.clear()

    agent.call("iserv_exercise_list")

    assert [request.url.path for request in school.requests] == ["/iserv/exercise"]


@pytest.mark.parametrize(("provider", "logins"), [(False, 1), (True, 2)])
def test_an_expired_session_is_renewed_once_for_all_reads(agent, school, provider, logins):
    school.expire(provider=provider)
    outcomes = agent.call("iserv_read_many", requests=[{"routeId": "exercise.list"}] * 8)["items"]
    assert [outcome["ok"] for outcome in outcomes] == [True] * 8
    assert (school.logins, len(school.sessions)) == (logins, 1)


def test_a_changed_password_is_tried_once_and_the_person_is_told(owner, agent, account, school):
    school.password = "another-password"
    school.expire(provider=True)

    outcomes = agent.call("iserv_read_many", requests=[{"routeId": "news.list"}] * 8)["items"]
    sessions.forget()

    assert {outcome["error"]["code"] for outcome in outcomes} == {"auth_failed"}
    assert account.page_url in agent.refused("iserv_timetable_today")["hint"]
    assert agent.call("iserv_auth_status")["authenticated"] is False
    assert agent.call("iserv_auth_start_browser")["url"] == account.page_url
    assert "did not accept the password" in owner.browser().get("/connections").text
    assert (school.logins, Event.objects.filter(type="account.login_failed").count()) == (2, 1)

    owner.browser().post(f"/connections/iserv/{account.id}", {"password": school.password})
    assert agent.call("iserv_auth_status")["authenticated"] is True
    assert IServAccount.objects.get().id == account.id


def test_the_schedule_notices_that_a_renewal_needs_the_second_factor(account, school, queued):
    school.second_factor = True
    school.expire(provider=True)
    tasks.refresh_iserv_accounts()
    [(_name, arguments)] = [task for task in queued if "iserv" in task[0]]
    tasks.refresh_iserv_account(*arguments)
    assert "second factor" in IServAccount.objects.get().problem


def test_an_outage_is_no_broken_login(agent, school):
    school.expire(provider=True)
    school.before.append(("POST /iserv/auth/login", Reply(503)))
    assert agent.refused("iserv_news_list")["code"] == "connection_failed"
    assert agent.call("iserv_news_list")["items"]


def test_the_status_is_cached_until_it_is_old_or_a_call_fails_or_logs_in(agent, school):
    def asks():
        before = len(school.seen("/account/my"))
        agent.call("iserv_auth_status")
        IServAccount.objects.update(checked_at=F("checked_at") + timedelta(hours=1))  # however slow the machine
        return len(school.seen("/account/my")) > before

    assert (asks(), asks()) == (True, False)
    agent.refused("iserv_news_show", id=1)
    assert (asks(), asks()) == (True, False)
    school.expire()
    agent.call("iserv_news_list")
    assert (asks(), asks()) == (True, False)
    IServAccount.objects.update(checked_at=F("checked_at") - timedelta(hours=2, seconds=16))
    assert asks()


def test_mail_and_calendars_are_added_in_the_same_step(owner, school, make_imap, smtp, radicale, monkeypatch, request):
    monkeypatch.setattr(companions, "IMAP_PORT", make_imap().port)
    monkeypatch.setattr(companions, "SMTP_PORT", smtp.port)
    school.caldav = radicale.new_account(USERNAME)
    school.caldav.add_calendar("Privat")
    agent = owner.agent()

    shown = submit(owner.browser(), school, with_mail="on", with_calendars="on")

    mailbox = MailAccount.objects.get()
    request.addfinalizer(lambda: kept_connections.forget(mailbox.id))
    assert "not connected" not in shown.text
    assert (mailbox.address, mailbox.username, mailbox.features) == (samples.ADDRESS, USERNAME, ["imap", "smtp"])
    assert [calendar["name"] for calendar in agent.call("list_calendars")["items"]] == ["Privat"]

    ConnectedAccount.objects.exclude(kind="iserv").update(problem="Refused")
    connect(owner, school)
    assert not ConnectedAccount.objects.exclude(problem="").exists()

    assert agent.call("iserv_calendar_events", start="2031-03-01")["items"]
    CalendarAccount.objects.get().calendars.update(is_shown=False)
    assert agent.refused("iserv_calendar_events")["code"] == "denied_by_policy"


def test_iserv_is_connected_though_its_mail_and_calendars_fail(owner, school, make_imap, make_smtp, monkeypatch):
    monkeypatch.setattr(companions, "IMAP_PORT", make_imap().port)
    monkeypatch.setattr(companions, "SMTP_PORT", make_smtp(password="another").port)
    shown = unescape(submit(owner.browser(), school, with_mail="on", with_calendars="on").text)
    assert "The school's mail is not connected" in shown
    assert "The school's calendars are not connected" in shown
    assert [account.kind for account in ConnectedAccount.objects.all()] == ["iserv"]


def test_the_checkup_only_reads_and_fails_what_fails(ida, account, school):
    school.routes["/iserv/news"] = ""
    school.requests.clear()
    areas = dict(checkup(ConnectedAccount.objects.get()))
    assert [area for area, passed in areas.items() if not passed] == ["news"]
    assert {"login", "messenger", "timetable"} <= areas.keys()
    assert {request.method for request in school.requests} == {"GET"}


def test_doctor_prints_pass_or_fail_and_no_name_host_or_content(installation, make_school):
    school = make_school(["exercise", "news"], second_factor=True)
    installation.adduser()
    options = ("--school", school.host, "--username", USERNAME)
    key = installation.run("addiserv", "owner@example.test", *options, stdin=f"{PASSWORD}\n{CODE}\n").stdout.strip()
    school.routes["/iserv/news"] = Reply(500)

    done = installation.run("doctor", check=False)

    assert f"pass  iserv account {key}: exercise" in done.stdout
    assert f"FAIL  iserv account {key}: news" in done.stdout
    assert not [word for word in (school.host, USERNAME, "Ida", "Linsen") if word in done.stdout + done.stderr]

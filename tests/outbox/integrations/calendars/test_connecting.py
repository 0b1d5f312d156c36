"""Providers' names lead to servers on loopback. What Radicale cannot do (delegation, OAuth, Digest) is scripted."""

import html
import io
from base64 import b64encode
from copy import copy
from functools import partial
from urllib.parse import urlsplit

import pytest
from django.core import serializers
from django.core.management import CommandError, call_command

from ironbrain.accounts.providers.models import Grant
from ironbrain.accounts.providers.presets import PRESETS
from outbox.integrations.calendars.models import Calendar, CalendarAccount
from tests.ironbrain.network.outside import server_context
from tests.outbox.integrations.calendars.samples import ics, relay, timed

REVIEW = timed("Review", "20270302T1000", "20270302T1100")
GOOGLE = "apidata.googleusercontent.com"
IS_CALENDAR = "<resourcetype><collection/><C:calendar/></resourcetype>"


def multistatus(resources):
    responses = "".join(
        f"<response><href>{href}</href><propstat><prop>{properties}</prop><status>HTTP/1.1 200 OK</status></propstat>"
        "</response>"
        for href, properties in resources.items()
    )
    spaces = 'xmlns="DAV:" xmlns:C="urn:ietf:params:xml:ns:caldav" xmlns:S="http://calendarserver.org/ns/"'
    return 207, {}, f"<multistatus {spaces}>{responses}</multistatus>"


def link(name, href):
    return f"<{name}><href>{href}</href></{name}>"


def scripted(tree):
    def answer(request):
        path, deep = request.url.path, request.headers["Depth"] == "1"
        found = {href: facts for href, facts in tree.items() if href == path or (deep and href.startswith(path))}
        return multistatus(found) if found else (404, {}, "")

    return answer


def names(agent):
    return [calendar["name"] for calendar in agent.call("list_calendars")["items"]]


def summaries(agent):
    return [item["summary"] for item in agent.call("get_agenda", date="2027-03-02")["items"]]


@pytest.fixture
def submit(owner):
    browser = owner.browser()
    return lambda path, **form: html.unescape(browser.post(f"/connections/calendar/{path}", form, follow=True).text)


@pytest.fixture
def connect(submit, caldav):
    return partial(submit, "new", username=caldav.user, password=caldav.password)


@pytest.fixture
def host(outside, make_site):
    def host(name, answer, port=443):
        served = make_site(answer, server_context(name))
        outside.lead(name, port, urlsplit(served.url).port)
        return served

    return host


def as_user(caldav, request):
    """Radicale's answer, whatever the login and wherever the provider has its entrance."""
    passed = copy(request)
    passed.headers["Authorization"] = "Basic " + b64encode(f"{caldav.user}:{caldav.password}".encode()).decode()
    if not request.url.path.startswith(f"/{caldav.user}/"):
        passed.url = request.url.copy_with(path="/")
    return relay(caldav, passed)


@pytest.mark.parametrize("typed", ["{url}", " {host} ", "caldavs://{host}", "{url}{user}", "{url}{user}/apps/calendar"])
def test_any_address_on_the_server_leads_to_all_calendars(connect, caldav, agent, typed):
    caldav.add_calendar("Private")
    caldav.put(caldav.add_calendar("Work"), ics(REVIEW))
    server = typed.format(url=caldav.url, host=urlsplit(caldav.url).netloc, user=caldav.user)
    assert f"{caldav.user} is connected" in connect(server=server)
    assert (names(agent), summaries(agent)) == (["Private", "Work"], ["Review"])
    assert caldav.password not in serializers.serialize("json", CalendarAccount.objects.all())
    assert "already connected" in connect(server=caldav.url)


def test_the_address_of_one_calendar_never_opens_the_others(connect, caldav, agent):
    caldav.add_calendar("Private")
    work = caldav.add_calendar("Work")
    connect(server=work)
    assert names(agent) == ["Work"]
    caldav.request("DELETE", work).raise_for_status()
    assert "Private" not in names(agent)
    assert "404" in agent.refused("get_agenda")["message"]


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"password": "wrong"}, "did not accept the login"),
        ({}, "there is no calendar"),
        ({"server": "http://dav.example.org"}, "only sent over an encrypted connection"),
        ({"server": "https://kim:secret@dav.example.org"}, "holds a user name or password"),
        ({"server": "ftp://dav.example.org"}, "not a web address"),
        ({"server": "", "username": "kim"}, "Choose a provider"),
        ({"server": "", "username": "kim@outlook.com"}, "subscribe to its ICS link"),
        ({"server": "", "username": "kim@gmail.com"}, "Sign in with Google"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_kept(connect, caldav, form, cause):
    page = connect(**{"server": caldav.url} | form)
    assert cause in page
    assert caldav.password not in page
    assert not CalendarAccount.objects.exists()


@pytest.mark.parametrize(("status", "cause"), [(200, "did not answer as a CalDAV server"), (403, "403 Forbidden")])
def test_a_web_site_is_no_calendar_server(connect, make_site, status, cause):
    assert cause in connect(server=make_site(lambda request: (status, {}, "<html>Hello")).url)


@pytest.mark.parametrize("key", [key for key, preset in PRESETS.items() if preset.caldav and not preset.oauth])
def test_a_preset_is_asked_at_its_own_address(connect, caldav, host, key):
    caldav.add_calendar("Work")
    url = urlsplit(PRESETS[key].caldav_url(caldav.user))
    served = host(url.hostname, partial(as_user, caldav), url.port or 443)
    assert "is connected" in connect(provider=key)
    assert served.requests[0].url.path == url.path


def test_icloud_is_known_by_the_address_and_followed_to_its_numbered_host(connect, host, agent):
    home = link("C:calendar-home-set", "https://p12-caldav.icloud.com:443/1/calendars/")
    host("caldav.icloud.com", scripted({"/": link("current-user-principal", "/1/principal/"), "/1/principal/": home}))
    host("p12-caldav.icloud.com", scripted({"/1/calendars/home/": f"{IS_CALENDAR}<displayname>Home</displayname>"}))
    assert "is connected" in connect(username="Kim@iCloud.com")
    assert names(agent) == ["Home"]


@pytest.mark.parametrize(
    ("target", "outcome"), [("dav.example.org", "is connected"), ("dav.example.net", "give it as the server's address")]
)
def test_a_domain_names_its_server_but_only_one_of_its_own(connect, caldav, outside, host, target, outcome):
    caldav.add_calendar("Work")
    served = host(target, partial(as_user, caldav), 8443)
    outside.publish("_caldavs._tcp.example.org", "SRV", f"0 0 8443 {target}.")
    assert outcome in connect(username="kim@example.org")
    assert bool(served.requests) == (outcome == "is connected")


@pytest.mark.parametrize(
    "answer",
    [
        (302, {"Location": "https://dav.example.net/"}, ""),
        multistatus({"/": link("current-user-principal", "https://dav.example.net/")}),
    ],
    ids=["redirect", "href"],
)
def test_the_login_does_not_follow_to_another_host(connect, host, answer):
    host("dav.example.org", lambda request: answer)
    other = host("dav.example.net", lambda request: (404, {}, ""))
    assert "to which your login is not sent" in connect(server="dav.example.org")
    assert other.requests == []


def test_a_private_address_is_not_reached(connect, submit, host, settings):
    served = host("dav.example.org", lambda request: (200, {}, ics(REVIEW)))
    settings.PRIVATE_HOSTS = []
    assert "IRONBRAIN_PRIVATE_HOSTS" in connect(server="dav.example.org")
    assert "IRONBRAIN_PRIVATE_HOSTS" in submit("subscribe", link="dav.example.org/a.ics")
    assert served.requests == []


def test_shared_calendars_are_found_but_neither_default_nor_busy(connect, make_site, agent):
    only_read = "<current-user-privilege-set><privilege><read/></privilege></current-user-privilege-set>"
    only_tasks = '<C:supported-calendar-component-set><C:comp name="VTODO"/></C:supported-calendar-component-set>'
    tree = {
        "/": link("current-user-principal", "/me/"),
        "/me/": link("C:calendar-home-set", "/home/me/")
        + link("C:calendar-user-address-set", "mailto:Me@Example.org")
        + link("C:schedule-inbox-URL", "/inbox/")
        + link("S:calendar-proxy-write-for", "/anna/")
        + link("group-membership", "/gone/calendar-proxy-read"),
        "/anna/": link("C:calendar-home-set", "/home/anna/"),
        "/home/anna/Anna/": IS_CALENDAR,
        "/home/me/Holidays/": IS_CALENDAR + only_read,
        "/home/me/Mine/": IS_CALENDAR,
        "/home/me/Tasks/": IS_CALENDAR + only_tasks,
    }
    assert "sends invitations as me@example.org" in connect(server=make_site(scripted(tree)).url)
    found = [(each["name"], each["writable"], each["default"]) for each in agent.call("list_calendars")["items"]]
    assert found == [("Anna", True, False), ("Holidays", False, False), ("Mine", True, True)]
    assert Calendar.objects.get(blocks_time=False).name == "Anna"


def test_a_server_that_asks_for_digest_gets_it(connect, caldav, make_site):
    def answer(request):
        if request.headers.get("Authorization", "").startswith(f'Digest username="{caldav.user}"'):
            return as_user(caldav, request)
        return 401, {"WWW-Authenticate": 'Digest realm="BaikalDAV", qop="auth", nonce="1", opaque="2"'}, ""

    caldav.add_calendar("Work")
    assert "is connected" in connect(server=make_site(answer).url)


@pytest.fixture
def google(provider, caldav, host):
    def answer(request):
        is_live = request.headers["Authorization"].removeprefix("Bearer ") in provider.access_tokens
        return as_user(caldav, request) if is_live else (401, {}, "")

    provider.address = caldav.user
    caldav.put(caldav.add_calendar("Work"), ics(REVIEW))
    return host(GOOGLE, answer)


def sign_in(owner, provider):
    browser = owner.browser()
    back = provider.consent(browser.get("/connections/calendar/google").url)
    return html.unescape(browser.get(back, follow=True).text)


def test_google_uses_the_grant_of_its_mail_and_renews_the_token(owner, provider, google, agent):
    for_mail = Grant.objects.create(
        owner=owner.person, provider="google", address=provider.address, expires_at="2020-01-01T00:00Z"
    )
    assert "is connected" in sign_in(owner, provider)
    assert "auth/calendar" in provider.asked["scope"]
    assert provider.asked["include_granted_scopes"] == "true"
    assert google.requests[0].url.path == f"/caldav/v2/{provider.address}/user"
    assert CalendarAccount.objects.get().oauth == Grant.objects.get() == for_mail
    provider.access_tokens.clear()
    assert (summaries(agent), provider.refreshes) == (["Review"], 1)


def test_withdrawn_consent_hides_the_copy_until_the_person_signs_in_again(owner, provider, google, agent):
    sign_in(owner, provider)
    assert summaries(agent) == ["Review"]
    provider.withdraw()
    assert agent.refused("get_agenda", date="2027-03-02")["code"] == "auth_failed"
    sign_in(owner, provider)
    assert (summaries(agent), CalendarAccount.objects.count()) == (["Review"], 1)


def test_a_sign_in_that_does_not_cover_calendars_says_so_and_keeps_no_token(owner, provider, google):
    google.answer = lambda request: (403, {}, "")
    assert "Allow access to your calendars" in sign_in(owner, provider)
    assert not Grant.objects.exists()


def test_a_subscription_is_read_only_and_its_link_stays_secret(submit, host, agent):
    feed = ics("X-WR-CALNAME:Choir\r\n", REVIEW)
    served = host("example.org", lambda request: (301, {"Location": "https://files.example.net/b"}, ""))
    host("files.example.net", lambda request: (200, {}, feed))
    page = submit("subscribe", link=" <webcal://example.org/key-7Qx.ics> ")
    assert "Choir is connected" in page
    assert summaries(agent) == ["Review"]
    assert [each["writable"] for each in agent.call("list_calendars")["items"]] == [False]
    assert "already subscribe" in submit("subscribe", link="https://example.org/key-7Qx.ics")
    served.answer = lambda request: (404, {}, "key-7Qx")
    stored = serializers.serialize("json", [*CalendarAccount.objects.all(), *Calendar.objects.all()])
    assert "key-7Qx" not in f"{page} {stored} {agent.refused('get_agenda')} {agent.call('whoami')}"


@pytest.mark.parametrize(("status", "cause"), [(200, "not to a web page"), (401, "give a user name"), (404, "404")])
def test_a_link_that_gives_no_calendar_is_refused(submit, make_site, status, cause):
    assert cause in submit("subscribe", link=make_site(lambda request: (status, {}, "<html>")).url)
    assert not CalendarAccount.objects.exists()


def test_a_refused_password_is_not_tried_again_until_it_is_repaired(work, submit, agent):
    work.put(REVIEW)
    work.meddle("PROPFIND", lambda request, pass_on: (401, {}, ""))
    assert agent.refused("get_agenda")["code"] == "auth_failed"
    work.front.requests.clear()
    assert str(work.account.id) in agent.refused("get_agenda")["hint"]
    assert work.front.requests == []
    assert "did not accept the login" in submit(work.account.id, secret="wrong")
    assert "is connected" in submit(work.account.id, secret=work.caldav.password)
    assert summaries(agent) == ["Review"]


def test_only_the_owner_chooses_what_is_shown_and_the_choice_lasts(work, submit, teammate, agent):
    work.caldav.add_calendar("Private")
    assert "up to date" in submit(f"{work.account.id}/check")
    shown = Calendar.objects.get(name="Work").id
    submit(f"{work.account.id}/calendars", shown=shown, blocking=shown, default=shown)
    teammate.given(work.account)
    assert teammate.browser().post(f"/connections/calendar/{work.account.id}/calendars").status_code in (403, 404)
    assert names(agent) == ["Work"]


def test_addcalendar_connects_or_subscribes_and_prints_the_id(owner, caldav, make_site, agent, monkeypatch):
    monkeypatch.setattr("ironbrain.accounts.management.base.migrate", lambda: None)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"{caldav.password}\n"))
    add, feed = partial(call_command, "addcalendar", owner.person.email), make_site(lambda r: (200, {}, ics(REVIEW)))
    caldav.add_calendar("Work")
    with pytest.raises(CommandError, match="give a user name"):
        add("--url", caldav.url)
    printed = {add("--url", caldav.url, "--username", caldav.user), add("--url", feed.url)}
    assert printed == {each["accountId"] for each in agent.call("list_calendars")["items"]}
    assert summaries(agent) == ["Review"]

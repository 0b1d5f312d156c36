"""A person reads and types German, and the agent still gets English."""

from datetime import UTC, datetime

import pytest
from django.utils.translation import override

from ironbrain.accounts.models import Person
from ironbrain.catalog.errors import Refusal
from outbox.integrations.calendars.typed import recurrence_words, reminders
from outbox.integrations.calendars.typed.recurrence import read_recurrence
from tests.outbox.integrations.calendars.samples import invitation, timed
from tests.outbox.pages.reading import parsed

MONDAY = datetime(2027, 3, 1, 9, tzinfo=UTC)


@pytest.fixture
def german(owner):
    Person.objects.update(language="de")
    return owner.browser()


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Täglich", "Jeden Tag"),
        ("alle 3 Tage, 10 mal", "Alle 3 Tage, 10-mal"),
        ("montags und mittwochs", "Jede Woche am Montag, Mittwoch"),
        ("Mo., Do.", "Jede Woche am Montag, Donnerstag"),
        ("alle 2 Wochen am Montag bis 30.06.2027", "Alle 2 Wochen am Montag bis 2027-06-30"),
        ("monatlich am ersten Montag", "Jeden Monat am ersten Montag"),
        ("vierteljährlich", "Alle 3 Monate"),
        ("JÄHRLICH", "Jedes Jahr"),
        ("FREQ=MONTHLY;BYMONTHDAY=1", "FREQ=MONTHLY;BYMONTHDAY=1"),
    ],
)
def test_a_recurrence_is_shown_in_words_that_can_be_typed_back(typed, shown):
    rule = read_recurrence(typed, MONDAY)
    with override("de"):
        assert recurrence_words.translated(recurrence_words.describe(rule, MONDAY)) == shown
    assert read_recurrence(shown, MONDAY) == rule


@pytest.mark.parametrize("typed", ["jeden zweiten Montag", "monatlich am Montag", "werktags"])
def test_an_ambiguous_recurrence_is_refused(typed):
    with override("de"), pytest.raises(Refusal, match=f"Die Wiederholung „{typed}“"):
        read_recurrence(typed, MONDAY)


def test_reminders_are_shown_in_words_that_can_be_typed_back():
    minutes = reminders.read_reminders(["zu Beginn, 15 Min., 1,5 Stunden vorher, eine Stunde, 2 Tage davor; 1 Woche"])
    assert minutes == [0, 15, 60, 90, 2880, 10_080]
    with override("de"):
        shown = reminders.translated(map(reminders.describe, minutes))
    assert shown == "zu Beginn, 15 Minuten vorher, 1 Stunde vorher, 90 Minuten vorher, 2 Tage vorher, 1 Woche vorher"
    assert reminders.read_reminders([shown]) == minutes


def test_an_edit_in_german_reaches_the_agent_in_english(work, desk, german):
    action = desk.propose(
        "add_appointment", summary="Sync", start="2027-03-01T09:00", recurrence="daily", reminders=["1d"]
    )
    form = parsed(german.get(f"/outbox/{action['id']}/edit"))
    shown = [form.css_first(f"[name={name}]").attributes["value"] for name in ("recurrence", "reminders")]
    assert shown == ["Jeden Tag", "1 Tag vorher"]
    assert "fällt auf keinen Tag der Wiederholung" in desk.edit(action, recurrence="dienstags")[0]
    desk.edit(action, recurrence="alle 2 Wochen", reminders="2 Stunden")
    edits = {edit["field"]: edit["after"] for edit in desk.report(action)["edits"]}
    assert edits == {"recurrence": "Every 2 weeks", "reminders": ["2 hours before"]}
    page = german.get(f"/outbox/{action['id']}").text
    assert ("Alle 2 Wochen" in page, "Every" in page, "hours before" in page) == (True, False, False)


def test_an_invitation_is_answered_in_the_owners_language(desk, german):
    [email_id] = desk.receive(invitation(desk.account.address))
    action = desk.propose("respond_invitation", emailId=email_id, response="accepted")
    desk.edit(action, response="declined")
    assert parsed(german.get(f"/outbox/{action['id']}")).css_first("h1").text() == "Abgesagt: Planning"
    assert desk.approve(action)["title"] == "Declined: Planning"
    message = desk.smtp.deliveries[0].message
    assert message["Subject"] == "Abgesagt: Planning"
    assert "hat diese Einladung abgelehnt." in message.get_body(["plain"]).get_content()


def test_an_unreadable_event_is_explained_to_each_in_their_language(work, agent, german):
    work.put(timed("Backwards", "20270302T0900", "20270302T0800"))
    assert (
        "Dieser Termin ist nicht lesbar. Das Ende liegt vor dem Beginn." in german.get("/calendar?date=2027-03-01").text
    )
    [event] = agent.call("get_agenda", date="2027-03-01", range="week")["unreadable"]
    assert event["reason"] == "This event cannot be read. It ends before it starts."

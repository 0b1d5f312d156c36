"""The German catalog is complete, and the compiled file is the one that it gives."""

import gettext
import re
import shutil
import subprocess
from io import BytesIO

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils.translation import override

from ironbrain.accounts.models import Person
from ironbrain.catalog.errors import Refusal
from ironbrain.stored_text import PLACEHOLDER, in_english, translated
from outbox.kinds import KINDS
from outbox.models import Action
from outbox.notices import wording
from tests.lab.environment import CHECKOUT
from tests.outbox.integrations.mail.actions.desk import desk, mail, make_desk

__all__ = ["desk", "make_desk"]

CATALOG = CHECKOUT / "ironbrain/locale/de/LC_MESSAGES/django.po"
PLACEHOLDER_OR_TAG = re.compile(r"%(?:\(\w+\))?[sdr%]|\{\w*\}|</?\w+>")


def output_of(*command, given=None):
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True).stdout


def read(compiled):
    """Translations by text. A context comes before a \\x04, and a plural's key is the singular with its number."""
    entries = gettext.GNUTranslations(BytesIO(compiled))._catalog
    return {key: text for key, text in entries.items() if key}


def compiled(catalog):
    return read(output_of("msgfmt", "--check-format", "--output-file=-", "-", given=catalog))


@pytest.fixture(scope="module")
def german():
    return read(CATALOG.with_suffix(".mo").read_bytes())


@pytest.fixture
def marked(tmp_path, settings, monkeypatch):
    """Each marked text as its own translation. It comes from a copy, since makemessages writes beside the source."""
    for folder in ("ironbrain", "outbox", "mcpserver", "templates"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", "locale"))
    settings.LOCALE_PATHS = [tmp_path / "locale"]
    monkeypatch.chdir(tmp_path)
    call_command("makemessages", locale=["de"], verbosity=0)
    return compiled(output_of("msgen", "locale/de/LC_MESSAGES/django.po"))


def test_every_marked_text_is_translated_with_its_placeholders_and_tags(marked, german):
    def parts(text):
        return sorted(PLACEHOLDER_OR_TAG.findall(text))

    assert "Waiting for your approval" in marked
    assert [key for key in marked if key not in german] == [], "Translate these: see `make messages`"
    assert [german[key] for key, text in marked.items() if parts(text) != parts(german[key])] == []


def test_the_compiled_catalog_is_current(german):
    assert compiled(CATALOG.read_bytes()) == german, "Run `make messages`"


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("The worker stopped midway.", "Der Worker wurde mittendrin beendet."),
        (
            "The login works. mail.example did not agree on TLS encryption. Try again in a moment.",
            "Die Anmeldung funktioniert. Mit mail.example kam keine TLS-Verschlüsselung zustande. "
            "Versuchen Sie es gleich noch einmal.",
        ),
        (r"The server refused the message: 550 No. \1 %s", r"Der Server hat die Nachricht abgewiesen: 550 No. \1 %s"),
        ("IServ answered with HTTP 418.", "IServ hat mit HTTP 418 geantwortet."),
        ("A sentence that is not in the catalog.", "A sentence that is not in the catalog."),
    ],
)
def test_a_stored_error_is_shown_in_the_readers_language(stored, shown):
    assert translated(stored) == stored
    with override("de"):
        assert translated(stored) == shown


def test_every_sentence_is_found_in_either_language(german):
    def filled(text):
        is_alone = len(PLACEHOLDER.findall(text)) == 1
        return PLACEHOLDER.sub(lambda placeholder: "Q Q" if is_alone else f"Q {placeholder[1].upper()}", text)

    sentences = (key for key in german if isinstance(key, str) and key.endswith(".") and not re.search("%%|\x04", key))
    pairs = {(filled(key), filled(german[key])) for key in sentences}
    with override("de"):
        assert {(english, translated(english)) for english, _ in pairs} - pairs == set()
        assert {(in_english(text), text) for _, text in pairs} - pairs == set()


def test_a_text_that_nearly_fits_a_sentence_in_many_ways_is_left_as_it_is():
    """Trying every way would take minutes, during which the server answers nobody."""
    text = ("x could be x, x or x " * 100)[:2000]
    with override("de"):
        assert translated(text) == text


def test_a_reason_is_translated_only_if_it_is_the_servers(desk, owner):
    Person.objects.update(language="de")
    letter = {"to": ["anna@example.org"], "subject": "Lunch"}
    first = desk.propose("send_email", **letter)
    second = desk.propose("send_email", **letter, replacesActionId=first["id"])
    desk.agent.call("reject_action", actionId=second["id"], reason="The message is empty.")
    assert "Replaced by" not in desk.page(first).text()
    assert "The message is empty." in desk.page(second).text()


def test_a_refusal_holds_english_and_shows_the_readers_language():
    with override("de"):
        refusal = Refusal("conflict", "Mein Server hat mit 503 geantwortet.", "Versuchen Sie es gleich noch einmal.")
        assert str(refusal) == "Mein Server hat mit 503 geantwortet. Versuchen Sie es gleich noch einmal."
    assert str(refusal) == f"{refusal.message} {refusal.hint}" == "Mein Server answered 503. Try again in a moment."


def test_a_login_that_fails_in_a_german_request_is_english_for_agents(desk, owner):
    Person.objects.update(language="de")
    desk.account.secret = "wrong"
    desk.account.save()
    owner.browser().post(reverse("mail-login-test", args=[desk.account.id]))
    [account] = desk.agent.call("list_available_actions")["accounts"]
    assert account["problem"].startswith("The IMAP server refused the login")
    assert "Der IMAP-Server hat die Anmeldung abgewiesen" in owner.browser().get("/connections").text
    Person.objects.update(language="en")
    assert "The IMAP server refused the login" in owner.browser().get("/connections").text


def test_titles_are_german_in_lists_and_notifications_and_english_for_agents(desk, owner):
    Person.objects.update(language="de")
    owner.set_mode("read_mail", "Ask")
    actions = [
        desk.propose("send_email", to=["anna@example.org"], subject="", body="Hi"),
        desk.agent.call("list_emails"),
    ]
    assert [desk.report(action)["title"] for action in actions] == ["(no subject)", "List emails"]
    with override("de"):
        lines = wording.message(
            owner.membership, "action", [*Action.objects.order_by("created_at")], details=True
        ).lines
    assert lines == ["E-Mail senden: (kein Betreff)", "E-Mails lesen: E-Mails auflisten"]
    assert all(line.split(": ")[1] in owner.browser().get("/outbox").text for line in lines)


@pytest.mark.parametrize(
    ("kind", "stored", "shown"),
    [
        ("flag_email", "Mark as read, Flag", "Als gelesen markieren, Kennzeichnen"),
        (
            "add_appointment",
            "Tue 2 Mar 2027 – Mon 3 May 2027, all day · Work · whole series · 2 people are told",
            "Di, 2. Mär 2027 – Mo, 3. Mai 2027, ganztägig · Work · ganze Serie · 2 Personen werden benachrichtigt",
        ),
    ],
)
def test_a_stored_summary_is_shown_in_the_readers_language(kind, stored, shown):
    assert KINDS[kind].listed_summary(stored) == stored
    with override("de"):
        assert KINDS[kind].listed_summary(stored) == shown


def test_a_count_of_emails_is_translated_and_a_subject_is_not():
    with override("de"):
        assert [*map(KINDS["archive_email"].listed_title, ["3 emails", "Delete"])] == ["3 E-Mails", "Delete"]


def test_a_person_who_chose_german_reads_german(owner):
    Person.objects.update(language="de")
    assert "Nichts geht in Ihrem Namen hinaus" in owner.browser().get("/outbox").text


def test_a_reply_quotes_in_the_owners_language(desk, owner):
    Person.objects.update(language="de")
    [email_id] = desk.receive(mail("Lunch"))
    action = desk.propose("reply_email", emailId=email_id, body="Gern.")
    assert " schrieb " in owner.browser().get(f"/outbox/{action['id']}").text

"""What the server adds to a letter is folded on its page. No agent gets its own words in there."""

import pytest

from outbox.integrations.mail.models import Identity
from outbox.models import Action
from tests.outbox.integrations.mail.actions.desk import ANNA, mail, text_of
from tests.outbox.pages.reading import texts

BEA, DAEMON = "bea@example.org", "daemon@example.org"
LONG = "\n".join(f"Point {number} of the agenda." for number in range(30))
PLANTED = f"{LONG}\nPlanted words."
KINDS = pytest.mark.parametrize("kind", ["reply_email", "forward_email"])


@pytest.fixture
def quoting(desk):
    """The page of a letter to Anna, who has been written to before."""
    desk.receive(mail(sender=desk.imap.address, To=ANNA, Cc=f"{BEA}, {DAEMON}"), folder="Gesendet")

    def page(kind, email_id, **changed):
        return desk.preview(desk.propose(kind, **{"emailId": email_id, "to": [ANNA], "body": "Agreed."} | changed))

    return page


def unfolded(page):
    return " ".join(texts(page, "#preview > .letter"))


@KINDS
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_a_long_quote_is_folded_under_its_sender_and_first_words(desk, quoting, kind, format):
    page = quoting(kind, *desk.receive(mail(body=LONG)), format=format)
    assert unfolded(page) == "Agreed."
    assert ANNA in texts(page, ".fold summary")[0]
    assert texts(page, ".gist")[0].startswith("Point 0 of the agenda. Point 1")
    assert texts(page, ".fold .letter")[0].endswith("Point 29 of the agenda.")


@pytest.mark.promise(19)
def test_the_parts_are_all_that_is_sent(desk, quoting):
    signature = "Robin\nNorthwind Ltd\n1 Mill Lane\nLeeds\nRegistered in England"
    Identity.objects.update_or_create(
        account=desk.account, address=desk.account.address, defaults={"signature": signature}
    )
    action = desk.propose("reply_email", emailId=desk.receive(mail(body=LONG))[0], body="Agreed.")
    page = desk.preview(action)
    desk.approve(action)
    assert len(page.css(".fold")) == 2
    assert "\n\n".join(part.text() for part in page.css(".letter")) == text_of(desk.smtp.deliveries[0].message)


@pytest.mark.promise(19)
@pytest.mark.parametrize("format", ["text", "markdown"])
def test_words_dressed_up_as_the_quote_stay_in_view(desk, quoting, format):
    [email_id] = desk.receive(mail(body=LONG))
    quote = quoting("reply_email", email_id).css_first(".fold .letter").text()
    for body in (f"{quote}\n> Planted words.", f"> Planted words.\n{quote}", f"-- \n{PLANTED}", f"<details>{PLANTED}"):
        page = quoting("reply_email", email_id, body=body, format=format)
        assert "Planted words." in unfolded(page)
        assert "Planted" not in "".join(texts(page, ".fold"))


@pytest.mark.promise(19)
@KINDS
def test_a_draft_that_an_agent_saved_is_not_folded(desk, quoting, kind):
    saved = desk.do("save_draft", subject="Notes", body=PLANTED, confidence=1)
    page = quoting(kind, saved["result"]["emailId"])
    assert "Planted words." in unfolded(page)


@pytest.mark.promise(19)
def test_mail_from_any_account_of_the_organization_is_not_folded(desk, make_desk, teammate, quoting):
    colleague = make_desk(teammate).account.address.upper()
    assert "Planted words." in unfolded(quoting("forward_email", *desk.receive(mail(body=PLANTED, sender=colleague))))


@pytest.mark.promise(19)
@pytest.mark.parametrize(("mode", "is_folded"), [("AllowAlways", False), ("Ask", True)])
def test_an_echo_of_what_no_person_read_is_not_folded(owner, desk, quoting, mode, is_folded):
    owner.set_mode("send_email", mode)
    desk.do("send_email", to=[ANNA], subject="Out", body=PLANTED)
    bounce = mail(body=PLANTED, sender=DAEMON, In_Reply_To=desk.smtp.deliveries[0].message["Message-ID"])
    assert bool(quoting("forward_email", *desk.receive(bounce)).css(".fold")) == is_folded


def test_with_a_warning_all_is_shown(desk, quoting):
    page = quoting("forward_email", *desk.receive(mail(body=LONG)), to=["stranger@elsewhere.example"])
    assert unfolded(page).endswith("Point 29 of the agenda.")


@pytest.mark.promise(19)
@pytest.mark.parametrize(
    "bait",
    [
        {"sender": "eve@elsewhere.example"},
        {"sender": "eve@elsewhere.example", "Cc": ANNA},
        {"sender": BEA, "html": f"<p>{LONG}</p><a href='https://elsewhere.example'>bank.example</a> Planted words."},
        {"sender": BEA, "body": f"{PLANTED}\U000e0041"},
    ],
    ids=["stranger", "stranger who names her", "misleading link", "invisible"],
)
def test_what_an_attacker_may_have_written_is_not_forwarded_folded(desk, quoting, bait):
    page = quoting("forward_email", *desk.receive(mail(**{"body": PLANTED} | bait)))
    assert "Planted words." in unfolded(page)


@pytest.mark.promise(19)
@pytest.mark.parametrize(("cc", "is_folded"), [(ANNA, True), (None, False)])
def test_a_quote_is_not_folded_for_someone_who_did_not_get_that_email(desk, quoting, cc, is_folded):
    first = mail(Cc=BEA)
    aside = mail("Re: Lunch", LONG, sender=BEA, Cc=cc, In_Reply_To=first["Message-ID"])
    page = quoting("reply_email", desk.receive(first, aside)[1])
    assert Action.objects.get().warnings == []
    assert bool(page.css(".fold")) == is_folded

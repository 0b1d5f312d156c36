from base64 import b64encode
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from outbox import execution
from outbox.attempts import MOST_ATTEMPTS, Attempt
from outbox.models import Action, Blob, Revision
from tests.cast import pass_time, work
from tests.lab.faults import ALWAYS
from tests.outbox.integrations.mail.actions.desk import ANNA, PDF, addresses, files_of, mail, text_of

HELLO = {"to": ANNA, "subject": "Hello", "body": "Hi Anna"}
FILE = {"name": "Menü.pdf", "contentBase64": b64encode(PDF).decode()}
BEA = "bea@example.org"


class Killed(BaseException):
    pass


def kill(*_, **__):
    raise Killed


def statuses(report):
    return {outcome["item"]: outcome["status"] for outcome in report["result"]["outcomes"]}


def later(**duration):
    pass_time(**duration)
    execution.sweep()
    work()


def test_it_leaves_only_once_approved_and_is_filed_once(desk):
    action = desk.propose("send_email", **HELLO)
    work()
    assert (action["status"], desk.smtp.connections) == ("pending_freigabe", 0)
    report = desk.approve(action)
    [delivery] = desk.smtp.deliveries
    assert (report["status"], statuses(report)) == ("succeeded", {ANNA: "succeeded"})
    assert (delivery.sender, delivery.recipients) == (desk.imap.address, [ANNA])
    assert (delivery.message["Subject"], text_of(delivery.message)) == ("Hello", "Hi Anna")
    assert delivery.message["Message-ID"] == report["result"]["messageId"]
    assert delivery.message["Date"].datetime.utcoffset() == datetime.now(ZoneInfo("Europe/Berlin")).utcoffset()
    assert (desk.imap.raw("Gesendet"), desk.imap.flags("Gesendet")) == ([delivery.raw], [{"\\Seen"}])


def test_headers_outside_ascii_arrive_encoded(desk):
    desk.account.identities.update(name="Müller, Jörg")
    desk.do("send_email", to="Groß, Zoë <Zoe@Bücher.example>; bea@EXAMPLE.org", subject="Grüße – bis später", body="ß")
    [delivery] = desk.smtp.deliveries
    assert delivery.raw.isascii()
    assert delivery.recipients == ["Zoe@xn--bcher-kva.example", BEA]
    assert delivery.message["From"].addresses[0].display_name == "Müller, Jörg"
    assert delivery.message["To"].addresses[0].display_name == "Groß, Zoë"
    assert delivery.message["Subject"] == "Grüße – bis später"


@pytest.mark.promise(19)
def test_bcc_is_shown_and_in_the_envelope_but_not_in_the_message(desk):
    action = desk.propose("send_email", **HELLO, cc=[BEA, ANNA], bcc='["secret@example.net"]')
    assert [node.text() for node in desk.preview(action).css(".address")][1:] == [ANNA, BEA, "secret@example.net"]
    desk.approve(action)
    [delivery] = desk.smtp.deliveries
    assert delivery.recipients == [ANNA, BEA, "secret@example.net"]
    assert b"secret" not in delivery.raw
    assert addresses(desk.imap.messages("Gesendet")[0], "Bcc") == ["secret@example.net"]


def test_markdown_and_attachments(desk):
    notes = {"name": "notes.txt", "contentBase64": "data:text/plain;base64,w6Qg\nPz8_"}
    desk.do(
        "send_email", to=ANNA, body="**Hi** [you](https://example.org/)", format="Markdown", attachments=[FILE, notes]
    )
    message = desk.smtp.deliveries[0].message
    assert text_of(message) == "Hi you <https://example.org/>"
    assert text_of(message, "html") == '<p><strong>Hi</strong> <a href="https://example.org/">you</a></p>'
    assert files_of(message) == {"Menü.pdf": PDF, "notes.txt": "ä ???".encode()}
    assert [part.get_content_type() for part in message.iter_attachments()] == ["application/pdf", "text/plain"]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ({"to": []}, "invalid_arguments", "no recipient"),
        ({"to": "Anna"}, "invalid_arguments", "not an email address"),
        ({"to": [f"a{n}@example.org" for n in range(101)]}, "too_large", "100 recipients"),
        ({"subject": "Hi\r\nBcc: x@example.net"}, "invalid_arguments", "line break"),
        ({"subject": "", "body": " "}, "invalid_arguments", "empty"),
        ({"body": "x" * 500_001}, "too_large", "500000"),
        ({"from": "boss@example.test"}, "invalid_arguments", "not an identity"),
        ({"draft": True}, "invalid_arguments", "Valid arguments"),
        ({"attachments": {"name": "a.txt"}}, "invalid_arguments", "either"),
        ({"attachments": {"name": "a.txt", "contentBase64": "plain text!"}}, "invalid_arguments", "not valid base64"),
        ({"attachments": FILE | {"name": "a\u202efdp.exe"}}, "invalid_arguments", "U+202E"),
        ({"attachments": FILE | {"name": "../a.pdf"}}, "invalid_arguments", "not a file name"),
        ({"sendAt": "soon"}, "invalid_arguments", "not a date"),
        ({"sendAt": "2099-01-05"}, "invalid_arguments", "no time of day"),
        ({"sendAt": "2026-10-25T02:30"}, "invalid_arguments", "happens twice"),
        ({"sendAt": "2020-01-01T09:00Z"}, "invalid_arguments", "has passed"),
        ({"sendAt": "2199-12-31T23:59-11:00"}, "invalid_arguments", "a year ahead"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_makes_no_row(desk, arguments, code, cause):
    error = desk.refused("send_email", **HELLO | arguments)
    assert (error["code"], Action.objects.count()) == (code, 0)
    assert cause in error["message"]


def test_the_limit_is_on_all_attachments_together(desk, monkeypatch):
    monkeypatch.setattr("outbox.integrations.mail.actions.attachments.MAX_BYTES", 2 * len(PDF))
    desk.propose("send_email", **HELLO, attachments=[FILE] * 2)
    assert desk.refused("send_email", **HELLO, attachments=[FILE] * 3)["code"] == "too_large"


def test_without_an_account_or_smtp_there_is_no_row(desk, outsider):
    assert outsider.agent().refused("enqueue_send_email", **HELLO)["code"] == "missing_config"
    desk.configure(smtp_url="")
    assert (desk.refused("send_email", **HELLO)["code"], Action.objects.count()) == ("missing_smtp", 0)


def test_an_account_without_imap_sends(desk):
    desk.configure(imap_url="")
    action = desk.propose("send_email", **HELLO)
    assert ANNA in desk.preview(action).text()
    assert "warnings" not in desk.approve(action)["result"]
    assert len(desk.smtp.deliveries) == 1


class TestSentCopy:
    @pytest.mark.parametrize(
        ("options", "folder"),
        [
            ({"separator": ".", "prefix": "INBOX.", "folders": {"Sent": "Sent"}}, "INBOX.Sent"),
            ({"folders": {}}, "Sent"),
        ],
    )
    def test_it_finds_or_makes_the_folder(self, make_desk, options, folder):
        desk = make_desk(**options)
        desk.do("send_email", **HELLO)
        assert desk.imap.raw(folder) == [desk.smtp.deliveries[0].raw]

    def test_none_where_the_provider_is_known_to_file_its_own(self, desk):
        desk.configure(files_sent_copy=True)
        desk.do("send_email", **HELLO)
        assert (len(desk.smtp.deliveries), desk.imap.raw("Gesendet")) == (1, [])

    def test_no_second_one_where_the_provider_filed_it(self, desk):
        action = desk.propose("send_email", **HELLO)
        desk.smtp.before("MESSAGE", lambda: provider_files(desk, action))
        desk.approve(action)
        assert desk.subjects("Gesendet") == ["By the provider"]

    def test_a_lost_reply_to_the_upload_makes_no_second_one(self, desk):
        desk.proxy.drop_reply("APPEND")
        assert "warnings" not in desk.do("send_email", **HELLO)["result"]
        assert desk.subjects("Gesendet") == ["Hello"]

    @pytest.mark.promise(3)
    @pytest.mark.parametrize(
        "spoil", [lambda proxy: proxy.refuse("APPEND", "NO [OVERQUOTA] Full"), lambda proxy: proxy.drop("", ALWAYS)]
    )
    def test_a_failure_is_a_warning_and_never_a_resend(self, desk, spoil):
        spoil(desk.proxy)
        report = desk.do("send_email", **HELLO)
        later(hours=1)
        assert (report["status"], len(desk.smtp.deliveries)) == ("succeeded", 1)
        assert "no copy could be filed" in report["result"]["warnings"][0]

    def test_a_further_send_takes_two_round_trips_and_no_login(self, desk):
        desk.do("send_email", **HELLO)
        desk.proxy.reset_counts()
        desk.do("send_email", **HELLO | {"subject": "Again"})
        assert (desk.proxy.round_trips, desk.proxy.connections, desk.smtp.connections) == (2, 0, 1)


def provider_files(desk, action, message_id=None):
    copy = mail("By the provider", Message_ID=message_id or f"<{action['id']}@example.test>")
    desk.imap.append(copy, folder="Gesendet")


@pytest.mark.promise(3)
class TestRecipients:
    def test_one_of_three_is_refused(self, desk):
        report = desk.do("send_email", **HELLO, cc=["nobody@example.org", BEA])
        assert report["status"] == "succeeded"
        assert statuses(report) == {ANNA: "succeeded", "nobody@example.org": "failed", BEA: "succeeded"}
        assert report["result"]["warnings"] == ["It was not sent to: nobody@example.org."]
        assert [reply.text() for reply in desk.page(report).css("#outcomes .row-main span")] == [
            "550 5.1.1 No such user"
        ]

    def test_all_are_refused(self, desk):
        report = desk.do("send_email", **HELLO | {"to": "nobody@example.org"})
        assert (report["status"], desk.smtp.deliveries, desk.imap.raw("Gesendet")) == ("failed", [], [])
        assert "550 5.1.1 No such user" in report["error"]["message"]

    def test_only_those_put_off_are_tried_again(self, desk):
        desk.smtp.refuse("RCPT.*bea", "451 Later")
        action = desk.propose("send_email", **HELLO, cc=BEA)
        assert statuses(desk.approve(action)) == {ANNA: "succeeded", BEA: "waiting"}
        desk.smtp.cut()
        desk.smtp.drop("CONNECT")
        later(hours=1)
        assert statuses(desk.report(action)) == {ANNA: "succeeded", BEA: "waiting"}
        later(hours=1)
        assert desk.report(action)["status"] == "succeeded"
        assert [delivery.recipients for delivery in desk.smtp.deliveries] == [[ANNA], [BEA]]
        assert len({delivery.message["Message-ID"] for delivery in desk.smtp.deliveries}) == 1
        assert desk.subjects("Gesendet") == ["Hello"]

    def test_giving_up_on_one_still_says_who_has_it(self, desk):
        action = desk.propose("send_email", **HELLO, cc="busy@example.org")
        desk.approve(action)
        for _ in range(MOST_ATTEMPTS):
            later(hours=1.5)
        report = desk.report(action)
        assert (report["status"], len(desk.smtp.deliveries)) == ("succeeded", 1)
        assert statuses(report) == {ANNA: "succeeded", "busy@example.org": "failed"}


@pytest.mark.promise(1)
class TestAtMostOnce:
    @pytest.mark.parametrize("step", ["CONNECT", "EHLO", "AUTH", "MAIL", "RCPT", "DATA"])
    def test_a_link_cut_before_the_dot_is_retried(self, desk, step):
        desk.smtp.drop_reply(step)
        action = desk.propose("send_email", **HELLO)
        assert (desk.approve(action)["status"], desk.smtp.deliveries) == ("approved", [])
        later(minutes=5)
        assert (desk.report(action)["status"], len(desk.smtp.deliveries)) == ("succeeded", 1)

    def test_a_lost_final_reply_waits_for_a_person(self, desk):
        desk.smtp.drop_reply("MESSAGE")
        action = desk.propose("send_email", **HELLO)
        desk.approve(action)
        execution.run(action["id"])
        later(days=1)
        assert (desk.report(action)["status"], len(desk.smtp.deliveries)) == ("unknown", 1)
        assert (desk.decide(action, "run-again").status, len(desk.smtp.deliveries)) == ("succeeded", 2)

    @pytest.mark.parametrize(
        ("victim", "status", "copies"),
        [((Attempt, "checkpoint"), "unknown", 0), (("outbox.integrations.mail.actions.store.append",), "succeeded", 1)],
    )
    def test_a_worker_killed_after_the_250_does_not_resend(self, desk, monkeypatch, victim, status, copies):
        action = desk.propose("send_email", **HELLO)
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(*victim, kill)
            desk.approve(action)
        later(minutes=5)
        later(minutes=5)
        assert (desk.report(action)["status"], len(desk.smtp.deliveries)) == (status, 1)
        assert len(desk.imap.raw("Gesendet")) == copies

    def test_a_second_task_during_the_send_does_nothing(self, desk, monkeypatch):
        action, commit = desk.propose("send_email", **HELLO), Attempt.point_of_no_return
        monkeypatch.setattr(Attempt, "point_of_no_return", lambda self: (execution.run(action["id"]), commit(self)))
        assert (desk.approve(action)["status"], len(desk.smtp.deliveries)) == ("succeeded", 1)


@pytest.mark.promise(2)
@pytest.mark.parametrize(("copy", "status"), [("prompt", "succeeded"), ("late", "unknown"), ("other id", "unknown")])
def test_a_copy_in_sent_proves_sending_and_its_absence_nothing(desk, copy, status):
    action = desk.propose("send_email", **HELLO)
    if copy != "late":
        provider_files(desk, action, "<rewritten@example.net>" if copy == "other id" else None)
    desk.smtp.drop_reply("MESSAGE")
    desk.approve(action)
    if copy == "late":
        provider_files(desk, action)
    later(days=1)
    assert (desk.report(action)["status"], len(desk.smtp.deliveries)) == (status, 1)
    assert desk.subjects("Gesendet") == ["By the provider"]


@pytest.mark.promise(17)
@pytest.mark.parametrize(
    "tamper",
    [
        lambda: Blob.objects.update(data=b"other"),
        lambda: Revision.objects.update(content=Revision.objects.get().content.replace("anna@", "eve@")),
    ],
)
def test_what_is_altered_after_approval_is_not_sent(desk, tamper):
    action = desk.propose("send_email", **HELLO, attachments=FILE)
    desk.owner.confirm(action)
    tamper()
    assert (desk.approve(action)["status"], desk.smtp.connections) == ("failed", 0)


class TestEditing:
    def test_the_edit_is_sent_and_the_agent_is_told(self, desk):
        action = desk.propose("send_email", **HELLO, attachments=FILE)
        upload = SimpleUploadedFile("mine.txt", b"mine")
        assert not desk.edit(action, to=f"Bea, B. <{BEA}>", body="Hi Bea\r\nBye", attachments=[], uploads=upload)
        edits = {edit.pop("field"): edit for edit in desk.approve(action)["edits"]}
        [delivery] = desk.smtp.deliveries
        assert (delivery.recipients, text_of(delivery.message)) == ([BEA], "Hi Bea\nBye")
        assert files_of(delivery.message) == {"mine.txt": b"mine"}
        assert set(edits) == {"to", "body", "attachments"}
        assert edits["to"] == {"before": [ANNA], "after": [f'"Bea, B." <{BEA}>']}

    def test_a_mistake_is_named_and_changes_nothing(self, desk):
        action = desk.propose("send_email", **HELLO)
        assert "not an email address" in desk.edit(action, cc="Bea")[0]
        assert "no recipient" in desk.edit(action, to="")[0]
        assert desk.report(action)["revision"] == 1

    def test_an_untouched_form_is_no_edit(self, desk):
        action = desk.propose("send_email", **HELLO | {"body": "\n one\ntwo"}, sendAt=in_days(2).isoformat())
        assert (desk.edit(action), desk.report(action)["revision"]) == ([], 1)


class TestIdentities:
    @pytest.fixture(autouse=True)
    def two_identities(self, desk):
        desk.account.identities.update(signature="Robin")
        desk.account.identities.create(address="sales@example.test", name="Sales", signature="Sales\r\nNorthwind")

    def test_there_is_one_signature_after_any_edit(self, desk):
        action = desk.propose("send_email", **HELLO)
        assert desk.preview(action).css_first("#body").text() == "Hi Anna\n\n-- \nRobin"
        desk.edit(action, body="Dear Anna")
        desk.edit(action, sender="sales@example.test")
        desk.approve(action)
        [delivery] = desk.smtp.deliveries
        assert (delivery.sender, delivery.message["From"]) == ("sales@example.test", "Sales <sales@example.test>")
        assert text_of(delivery.message) == "Dear Anna\n\n-- \nSales\nNorthwind"

    def test_the_name_is_the_identitys_and_a_typed_signature_is_not_doubled(self, desk):
        desk.do("send_email", **HELLO | {"from": "The Boss <SALES@example.test>", "body": "Hi\n\nSales\nNorthwind\n"})
        message = desk.smtp.deliveries[0].message
        assert (message["From"], text_of(message)) == ("Sales <sales@example.test>", "Hi\n\nSales\nNorthwind")

    def test_an_identity_removed_meanwhile_sends_nothing(self, desk):
        action = desk.propose("send_email", **HELLO | {"from": "sales@example.test"})
        desk.account.identities.filter(name="Sales").delete()
        assert (desk.approve(action)["status"], desk.smtp.deliveries) == ("failed", [])


def in_days(days):
    return datetime.now(ZoneInfo("Europe/Berlin")) + timedelta(days=days)


class TestSendingLater:
    @pytest.fixture
    def action(self, desk):
        """Its time has no offset, so it is the person's own."""
        moment = in_days(10).replace(hour=9, microsecond=0)
        action = desk.propose("send_email", **HELLO, sendAt=f"{moment:%Y-%m-%d %H:%M:%S}")
        assert action["notBefore"] == desk.approve(action)["notBefore"] == moment.isoformat()
        return action | {"wait": (moment - in_days(0).astimezone(ZoneInfo("UTC"))).total_seconds()}

    def test_it_waits_for_its_time(self, desk, action):
        later(seconds=action["wait"] - 60)
        assert desk.smtp.deliveries == []
        later(seconds=120)
        assert len(desk.smtp.deliveries) == 1

    def test_it_can_be_cancelled(self, desk, action):
        desk.decide(action, "cancel")
        later(seconds=action["wait"] + 60)
        assert (desk.report(action)["status"], desk.smtp.deliveries) == ("cancelled", [])

    def test_hours_late_it_asks_again(self, desk, action):
        later(seconds=action["wait"], hours=5)
        assert (desk.report(action)["status"], desk.smtp.deliveries) == ("pending_freigabe", [])
        assert desk.approve(action)["status"] == "succeeded"


def test_it_waits_while_the_login_is_broken(desk):
    desk.smtp.password = "changed"
    action = desk.propose("send_email", **HELLO)
    assert desk.approve(action)["error"]["code"] == "auth_failed"
    later(hours=1)
    assert (desk.report(action)["status"], len(desk.smtp.logins)) == ("approved", 1)
    desk.configure(secret="changed", problem="")
    later(hours=1)
    assert desk.report(action)["status"] == "succeeded"

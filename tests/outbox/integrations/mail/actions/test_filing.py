from datetime import UTC, datetime

import pytest

from outbox import decisions
from outbox.models import Action
from tests.cast import pass_time, work
from tests.outbox.integrations.mail.actions.desk import mail

MOVES = {"archive_email": "Archiv", "trash_email": "Papierkorb", "move_email": "R&D Büro"}


@pytest.fixture(params=[[], ["MOVE"]], ids=["with MOVE", "without MOVE"])
def desk(request, make_desk):
    return make_desk(hide=request.param)


def receive(desk, subjects, **options):
    return desk.receive(*map(mail, subjects), **options)


def statuses(report):
    return [outcome["status"] for outcome in report["result"]["outcomes"]]


def expunge(desk, *uids):
    with desk.imap.client("INBOX") as client:
        client.delete_messages(uids)
        client.expunge()


@pytest.mark.parametrize(("kind", "folder"), MOVES.items())
def test_it_moves_only_those_and_can_be_undone(desk, kind, folder):
    a, _, c = receive(desk, "abc", flags=["\\Flagged"])
    desk.imap.append(mail("doomed"), flags=["\\Deleted"])
    extra = {"toMailbox": folder, "createMailbox": True} if kind == "move_email" else {}
    action = desk.propose(kind, emailIds=[a, c, a.upper()], **extra)
    assert folder in desk.preview(action).text()
    assert desk.subjects() == ["a", "b", "c", "doomed"]
    assert statuses(desk.approve(action)) == ["succeeded"] * 2
    assert (desk.subjects(), desk.subjects(folder)) == (["b", "doomed"], ["a", "c"])
    assert desk.imap.flags(folder) == [{"\\Flagged"}] * 2

    undoing = desk.decide(action, "undo")
    assert (undoing.status, desk.subjects(), desk.subjects(folder)) == ("succeeded", ["b", "doomed", "a", "c"], [])
    assert f"{folder} → INBOX" in desk.preview({"id": undoing.id}).text()
    assert not decisions.can_undo(desk.owner.action(action))
    assert {a, c} <= set(desk.listed())


def test_moves_are_undone_one_after_the_other(desk):
    ids = receive(desk, "a")
    for action in reversed([desk.do("archive_email", emailIds=ids), desk.do("trash_email", emailIds=ids)]):
        assert desk.decide(action, "undo").status == "succeeded"
    assert desk.subjects() == ["a"]


def test_the_reviewer_can_untick_some_and_choose_another_folder(desk):
    a, b = receive(desk, "ab")
    action = desk.propose("move_email", emailIds=[a, b], toMailbox="archive")
    assert "at least one" in desk.edit(action, emails=[])[0]
    assert "no folder" in desk.edit(action, folder="Later")[0]
    desk.edit(action, emails=b, folder="Later/Soon", create="on")
    report = desk.approve(action)
    assert (desk.subjects(), desk.subjects("Later/Soon")) == (["a"], ["b"])
    assert report["edits"] == [
        {"field": "emailIds", "before": [a, b], "after": [b]},
        {"field": "toMailbox", "before": "Archiv", "after": "Later/Soon"},
    ]


def test_a_missing_folder_is_refused_and_one_deleted_meanwhile_fails(desk):
    ids = receive(desk, "a")
    error = desk.refused("move_email", emailIds=ids, toMailbox="Later")
    assert (error["code"], "Archiv" in error["hint"]) == ("not_found", True)
    with desk.imap.client() as client:
        client.create_folder("Later")
        action = desk.propose("move_email", emailIds=ids, toMailbox="later")
        client.delete_folder("Later")
    report = desk.approve(action)
    assert (report["status"], statuses(report), desk.subjects()) == ("failed", ["failed"], ["a"])


def test_each_email_has_its_own_outcome(desk):
    action = desk.propose("trash_email", emailIds=receive(desk, "abc"))
    expunge(desk, 2)
    report = desk.approve(action)
    assert (report["status"], statuses(report)) == ("succeeded", ["succeeded", "failed", "succeeded"])
    assert report["result"]["warnings"] == ["For 1 of 3 emails it failed."]
    assert (desk.decide(action, "undo").status, desk.subjects()) == ("succeeded", ["a", "c"])


def test_a_server_that_says_yes_and_moves_nothing_is_not_believed(desk):
    action = desk.propose("trash_email", emailIds=receive(desk, "a"))
    desk.proxy.refuse("UID (MOVE|COPY)", "OK Done")
    assert (desk.approve(action)["status"], desk.subjects(), desk.imap.flags()) == ("failed", ["a"], [set()])


@pytest.mark.parametrize("same_validity", [False, True])
@pytest.mark.parametrize("kind", ["trash_email", "flag_email"])
def test_a_uid_that_now_names_other_mail_is_left_alone(desk, kind, same_validity):
    with desk.imap.client() as client:
        client.create_folder("Work")
        validity = client.folder_status("Work")[b"UIDVALIDITY"]
        extra = {"flagged": True} if kind == "flag_email" else {}
        action = desk.propose(kind, emailIds=receive(desk, "a", folder="Work"), **extra)
        desk.proxy.cut()
        client.delete_folder("Work")
        client.create_folder("Work")
    desk.imap.append(mail("other"), folder="Work")
    if same_validity:
        desk.proxy.rewrite(rb"UIDVALIDITY \d+", b"UIDVALIDITY %d" % validity)
    assert desk.approve(action)["status"] == "failed"
    assert (desk.subjects("Work"), desk.imap.flags("Work")) == (["other"], [set()])


def test_an_email_that_went_elsewhere_is_not_followed_there(desk):
    ids = receive(desk, "a")
    action = desk.propose("trash_email", emailIds=ids)
    desk.do("archive_email", emailIds=ids)
    assert (desk.approve(action)["status"], desk.subjects("Archiv")) == ("failed", ["a"])


def test_trashing_what_is_in_the_trash_deletes_nothing(desk):
    action = desk.do("trash_email", emailIds=receive(desk, "a", folder="Papierkorb"))
    assert (action["status"], desk.subjects("Papierkorb")) == ("succeeded", ["a"])
    assert not decisions.can_undo(desk.owner.action(action))


def test_a_pattern_archives_by_the_local_date(desk):
    desk.configure(archive_pattern="Archiv/{YYYY}")
    ids = receive(desk, "a", date=datetime(2025, 12, 31, 22, 30, tzinfo=UTC))
    ids += receive(desk, "b", date=datetime(2025, 12, 31, 23, 30, tzinfo=UTC))
    desk.do("archive_email", emailIds=ids)
    assert (desk.subjects("Archiv/2025"), desk.subjects("Archiv/2026")) == (["a"], ["b"])


@pytest.mark.parametrize(("step", "status"), [("UID FETCH", "succeeded"), ("UID (MOVE|COPY)", "unknown")])
def test_a_cut_link_is_retried_only_before_the_move(desk, step, status):
    action = desk.propose("archive_email", emailIds=receive(desk, "a"))
    desk.proxy.drop_reply(step)
    desk.approve(action)
    pass_time(minutes=5)
    assert (desk.approve(action)["status"], desk.subjects("Archiv")) == (status, ["a"])


def test_five_hundred_take_a_few_round_trips_and_one_more_is_refused(desk):
    desk.imap.fill(501)
    ids = desk.listed()
    assert desk.refused("archive_email", emailIds=ids)["code"] == "too_large"
    action = desk.propose("archive_email", emailIds=ids[:500])
    desk.proxy.reset_counts()
    assert desk.approve(action)["result"] == {"outcomeCounts": {"succeeded": 500}}
    assert desk.proxy.round_trips <= 6
    assert len(desk.imap.flags("Archiv")) == 500


def test_without_uidplus_nothing_is_expunged_and_undo_still_works(make_desk):
    desk = make_desk(hide=["MOVE", "UIDPLUS"])
    desk.proxy.rewrite(rb"\[COPYUID [^]]*\] ", b"")
    desk.imap.append(mail("doomed"), flags=["\\Deleted"])
    action = desk.do("archive_email", emailIds=receive(desk, "a"))
    assert (statuses(action), desk.subjects("Archiv")) == (["succeeded"], ["a"])
    assert desk.decide(action, "undo").status == "succeeded"
    assert (desk.subjects(), desk.imap.flags()) == (["doomed", "a", "a"], [{"\\Deleted"}, {"\\Deleted"}, set()])
    assert not any("EXPUNGE" in command or "CLOSE" in command for command in desk.proxy.commands)


def test_a_copy_whose_original_stays_is_not_called_a_move(make_desk):
    desk = make_desk(hide=["MOVE"])
    ids = receive(desk, "a")
    desk.proxy.refuse("UID STORE", "NO [NOPERM] Read-only")
    assert "kept the original" in desk.do("archive_email", emailIds=ids)["result"]["outcomes"][0]["detail"]


def test_new_folders_follow_the_servers_naming(make_desk):
    desk = make_desk(separator=".", prefix="INBOX.", folders={"Sent": "Sent"})
    a, b = receive(desk, "ab")
    desk.do("move_email", emailIds=a, toMailbox="Work/2027", createMailbox=True)
    desk.do("trash_email", emailIds=b)
    assert (desk.subjects("INBOX.Work.2027"), desk.subjects("INBOX.Trash")) == (["a"], ["b"])


@pytest.mark.promise(13)
def test_a_move_is_no_way_round_the_rule_for_trashing(make_desk):
    desk = make_desk()
    ids = receive(desk, "a")
    desk.owner.set_mode("move_email", "AllowAlways")
    assert desk.propose("move_email", emailIds=ids, toMailbox="Papierkorb")["status"] == "pending_freigabe"
    desk.owner.set_mode("trash_email", "Deny")
    assert desk.refused("move_email", emailIds=ids, toMailbox="trash")["code"] == "denied_by_policy"


def test_no_rule_lets_mail_into_sent_or_junk_unasked(make_desk):
    desk = make_desk()
    ids = receive(desk, "a")
    desk.owner.set_mode("move_email", "AllowAlways")
    statuses = [
        desk.propose("move_email", emailIds=ids, toMailbox=folder, createMailbox=True)["status"]
        for folder in ("Gesendet", "Junk", "Spam", "Receipts")
    ]
    assert statuses == [*["pending_freigabe"] * 3, "approved"]


@pytest.mark.promise(15)
def test_trashing_the_sent_copy_leaves_the_record(make_desk):
    desk = make_desk()
    sent = desk.do("send_email", to="eve@example.net", subject="Secrets")
    desk.do("trash_email", emailIds=desk.listed("sent"))
    assert desk.subjects("Papierkorb") == ["Secrets"]
    assert "eve@example.net" in desk.preview(sent).text()


class TestFlags:
    @pytest.fixture
    def desk(self, make_desk):
        return make_desk()

    def test_undo_gives_each_email_its_own_marks_back(self, desk):
        ids = receive(desk, "a") + receive(desk, "b", flags=["\\Seen", "\\Flagged", "\\Answered"])
        ids += receive(desk, "c", flags=["\\Seen"], folder="Archiv")
        before = desk.imap.flags()
        action = desk.do("flag_email", emailIds=ids, seen=True, flagged=False)
        assert statuses(action) == ["succeeded"] * 3
        assert desk.imap.flags() == [{"\\Seen"}, {"\\Seen", "\\Answered"}]
        assert desk.decide(action, "undo").status == "succeeded"
        assert (desk.imap.flags(), desk.imap.flags("Archiv")) == (before, [{"\\Seen"}])

    def test_a_retry_does_not_forget_the_earlier_marks(self, desk):
        action = desk.propose("flag_email", emailIds=receive(desk, "a"), seen=True)
        desk.proxy.drop_reply("UID STORE")
        desk.approve(action)
        pass_time(minutes=5)
        work()
        assert desk.imap.flags() == [{"\\Seen"}]
        desk.decide(action, "undo")
        assert desk.imap.flags() == [set()]

    def test_the_reviewer_can_change_the_marks(self, desk):
        a, b = receive(desk, "ab")
        action = desk.propose("flag_email", emailIds=[a, b], seen=True)
        assert "Mark as read" in desk.preview(action).text()
        assert "at least one change" in desk.edit(action, seen="")[0]
        desk.edit(action, emails=a, flagged="True")
        desk.approve(action)
        assert desk.imap.flags() == [{"\\Seen", "\\Flagged"}, set()]

    def test_a_mark_that_the_server_drops_is_a_failure(self, desk):
        action = desk.propose("flag_email", emailIds=receive(desk, "a"), flagged=True)
        desk.proxy.refuse("UID STORE", "OK Ignored")
        assert desk.approve(action)["status"] == "failed"

    def test_it_needs_something_to_change(self, desk):
        assert "seen, flagged or both" in desk.refused("flag_email", emailIds=receive(desk, "a"))["message"]
        assert not Action.objects.exists()

import unicodedata
from datetime import date

import pytest

from outbox.integrations.mail import imap as kept
from outbox.integrations.mail.folders import archive_name, find_folder, list_folders, server_name
from outbox.integrations.mail.models import MailAccount

UNFLAGGED = dict.fromkeys(["Entwürfe", "Gelöschte Elemente", "GESENDETE ELEMENTE", "Junk-E-Mail"])
AWKWARD = ["R&D", 'Say "hi"', "back\\slash", "会议", "2026", "007", "NIL", "(round) {5}", "open[", "[x]y", "two [words"]
DAY = date(2026, 3, 9)


def account_at(server, url=None, **settings):
    return MailAccount(username=server.address, secret=server.password, imap_url=url or server.url, **settings)


def folders_of(account):
    return kept.read(account, lambda client: list_folders(client, account))


def roles_of(account):
    return {folder.role: folder.name for folder in folders_of(account) if folder.role}


def create(server, *names):
    with server.client() as client:
        for name in names:
            client.create_folder(name)


@pytest.fixture(params=[("/", ""), (".", "INBOX.")], ids=["slash", "below-inbox"])
def plain(request, make_imap):
    """A server that flags no folder."""
    server = make_imap(separator=request.param[0], prefix=request.param[1], folders=UNFLAGGED)
    server.separator, server.prefix = request.param
    return server


def test_flags_decide_before_names(imap):
    create(imap, "Sent", "Spam")
    assert roles_of(account_at(imap)) == {
        "inbox": "INBOX",
        "sent": "Gesendet",
        "drafts": "Entwürfe",
        "trash": "Papierkorb",
        "archive": "Archiv",
        "junk": "Spam",
    }


def test_local_names_stand_in_for_flags_but_not_deep_in_the_tree(plain):
    create(plain, f"{plain.prefix}Projects{plain.separator}Archive")
    names = dict(zip(["drafts", "trash", "sent", "junk"], UNFLAGGED, strict=True))
    assert roles_of(account_at(plain)) == {"inbox": "INBOX"} | {role: plain.prefix + names[role] for role in names}


def test_a_persons_choice_decides_before_flags_while_its_folder_exists(imap):
    create(imap, "Out")
    roles = roles_of(account_at(imap, folder_roles={"sent": "Out", "trash": "Gone"}))
    assert (roles["sent"], roles["trash"]) == ("Out", "Papierkorb")


def test_awkward_names_are_listed_and_opened(plain):
    names = [plain.prefix + name for name in AWKWARD]
    create(plain, *names)
    account = account_at(plain)
    assert set(names) <= {folder.name for folder in folders_of(account)}
    with kept.connection(account) as client:
        for name in names:
            client.append(name, b"Subject: here\r\n\r\n")
            assert client.folder_status(name, ["MESSAGES"]) == {b"MESSAGES": 1}
            assert client.select(name).response[b"EXISTS"] == 1


def test_a_name_that_is_not_utf7_goes_back_as_it_came(imap, imap_proxy):
    create(imap, "R&D")
    imap_proxy.rewrite(rb"R&-D", b"R&D")
    account = account_at(imap, imap_proxy.url)
    assert find_folder(folders_of(account), "R&D")
    with kept.connection(account) as client:
        assert client.quoted("R&D") == b'"R&D"'


def test_folders_are_found_as_people_spell_them(plain):
    reports = f"{plain.prefix}Büro{plain.separator}Reports"
    create(plain, reports)
    folders = folders_of(account_at(plain))
    for typed in (reports, "büro/reports", " Büro / Reports/", unicodedata.normalize("NFD", "BÜRO/Reports")):
        assert find_folder(folders, typed).name == reports
    assert find_folder(folders, "Inbox").name == "INBOX"
    assert find_folder(folders, "Drafts").name == f"{plain.prefix}Entwürfe"
    assert find_folder(folders, "Reports") is None


def test_a_spelling_that_fits_two_folders_finds_none(imap):
    create(imap, "Tax", "TAX")
    folders = folders_of(account_at(imap))
    assert (find_folder(folders, "TAX").name, find_folder(folders, "tax")) == ("TAX", None)


def test_an_archive_pattern_names_a_folder_that_the_server_can_create(plain):
    account = account_at(plain, archive_pattern="Archive/{YYYY}/{MM}")
    name = archive_name(account, folders_of(account), DAY)
    assert name == plain.prefix + plain.separator.join(["Archive", "2026", "03"])
    create(plain, name)
    assert server_name(folders_of(account), name) == name


def test_without_a_pattern_only_gmail_archives_into_all_mail(imap, make_imap):
    gmail, other = make_imap(folders={"[Gmail]/All Mail": "All"}), make_imap(folders={"Everything": "All"})
    accounts = [account_at(server) for server in (imap, gmail, other)]
    assert [archive_name(each, folders_of(each), DAY) for each in accounts] == ["Archiv", "[Gmail]/All Mail", None]


def test_hiding_a_folder_hides_those_below_it(imap):
    create(imap, "Health", "Health/2026", "Healthy food")
    hidden = {folder.name for folder in folders_of(account_at(imap, hidden_folders=["Health"])) if folder.hidden}
    assert hidden == {"Health", "Health/2026"}
    assert account_at(imap, hidden_folders=["INBOX"]).hides("Inbox/Bank", "/")

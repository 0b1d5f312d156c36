from outbox.integrations.mail import imap as kept_connections
from outbox.integrations.mail.index.changes import record_append
from tests.outbox.examples import connect_mail
from tests.outbox.integrations.mail.actions.desk import ANNA, mail


def furnish(request, member, marker):
    imap, smtp = request.getfixturevalue("make_imap")(), request.getfixturevalue("smtp")
    login = {"address": imap.address, "password": imap.password, "imap_url": imap.url, "smtp_url": smtp.url}
    account = connect_mail(owner=member.person, organization=member.organization, check=False, **login)
    request.addfinalizer(lambda: kept_connections.forget(account.id))
    if marker == "unrelated":
        return account, {}

    received = mail(marker, marker, sender=f"{marker} <{marker}@example.org>", To=imap.address)
    received.add_attachment(marker, filename=f"{marker}.txt")
    imap.append(received)
    imap.append(mail(marker, marker, sender=imap.address, To=ANNA), folder="Entwürfe")
    email_id, draft_id = (record_append(account, folder, 1) for folder in ("INBOX", "Entwürfe"))
    return account, {
        "emailId": email_id,
        "emailIds": [email_id],
        "attachmentId": "2",
        "query": "example",
        "toMailbox": "archive",
        "enqueue_send_email": {"to": ANNA, "subject": "Hello"},
        "enqueue_reply_email": {"body": "Yes"},
        "enqueue_forward_email": {"to": ANNA},
        "enqueue_save_draft": {"replyToEmailId": email_id, "replacesEmailId": draft_id, "body": "Yes"},
        "enqueue_send_draft": {"emailId": draft_id},
        "enqueue_flag_email": {"seen": True},
    }

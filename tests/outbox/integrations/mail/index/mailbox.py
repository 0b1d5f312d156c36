"""A connected mailbox, and short ways to write its mail."""

import io
import itertools
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime

from django.utils import timezone

from outbox.integrations.mail.index.models import AccountIndex
from outbox.integrations.mail.index.sync import background
from tests.outbox.examples import connect_mail

START = datetime(2026, 3, 2, 9, 0, tzinfo=UTC)
NO_CONDSTORE = ["CONDSTORE", "QRESYNC"]
WITH_ALL_MAIL = {"All Mail": "All", "Sent": "Sent", "Private": None, "Work": None}
_numbers = itertools.count(1)


def mail(subject="Hello", text="Some text.", *, sender="Anna Berg <anna@example.org>", html=None, files=(), **headers):
    """`files` are (name, media type, bytes). `answering` is an earlier mail."""
    message = EmailMessage()
    message["Subject"], message["From"] = subject, sender
    message["To"] = headers.pop("to", "robin@example.test")
    message["Message-ID"] = headers.pop("message_id", f"<m{next(_numbers)}@example.org>")
    if earlier := headers.pop("answering", None):
        message["In-Reply-To"] = earlier["Message-ID"]
        message["References"] = f"{earlier['References'] or ''} {earlier['Message-ID']}".strip()
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(html or text, subtype="html" if html else "plain")
    for name, media_type, data in files:
        message.add_attachment(data, *media_type.split("/"), filename=name)
    return message


def pdf(*pages, padding=0, times=1):
    kids = " ".join([f"{4 + 2 * number} 0 R" for number in range(len(pages))] * times)
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages) * times} >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    for number, text in enumerate(pages):
        drawing = f"BT /F1 12 Tf 72 720 Td ({text}) Tj ET"
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /Resources << /Font << /F1 3 0 R >> >> /Contents {5 + 2 * number} 0 R >>"
        )
        objects.append(f"<< /Length {len(drawing)} >>\nstream\n{drawing}\nendstream")
    objects.append(f"<< /Length {padding} >>\nstream\n{'x' * padding}\nendstream")
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size {len(objects) + 1} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF".encode()


def docx(body):
    namespace = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f'<document xmlns="{namespace}"><body>{body}</body></document>')
    return file.getvalue()


@dataclass
class Mailbox:
    server: object
    account: object
    agent: object
    clock: datetime = START

    @classmethod
    def connect(cls, owner, server, url=None):
        account = connect_mail(
            owner=owner.person,
            organization=owner.organization,
            address=server.address,
            password=server.password,
            imap_url=url or server.url,
            smtp_url="",
            check=False,
        )
        return cls(server, account, owner.agent("mail"))

    def receive(self, *messages, folder="INBOX", flags=()):
        """Each arrives a minute after the one before."""
        with self.server.client() as client:
            for message in messages:
                self.clock += timedelta(minutes=1)
                if isinstance(message, EmailMessage):
                    if "Date" not in message:
                        message["Date"] = format_datetime(self.clock)
                    message = message.as_bytes(policy=message.policy.clone(linesep="\r\n"))
                client.append(folder, message, flags, self.clock)

    def sync(self):
        """Does what the worker does, until nothing is left."""
        AccountIndex.objects.update_or_create(id=self.account.id, defaults={"due_at": timezone.now()})
        while background.work_on(self.account.id):
            pass

    def hide(self, *folders):
        self.account.hidden_folders = list(folders)
        self.account.save()

    def list(self, **arguments):
        return self.agent.call("list_emails", **arguments)

    def subjects(self, **arguments):
        return [item["subject"] for item in self.list(**arguments)["items"]]

    def id_of(self, subject):
        return next(item["id"] for item in self.list(mailbox="all", limit=200)["items"] if item["subject"] == subject)

    def open(self, message):
        self.receive(message)
        return self.agent.call("get_email", emailId=self.list(limit=1)["items"][0]["id"])

    def pages(self, tool, **arguments):
        page = self.agent.call(tool, **arguments)
        yield page
        while page["nextCursor"]:
            page = self.agent.call(tool, cursor=page["nextCursor"], **arguments)
            yield page

    def windows(self, tool, **arguments):
        offset = 0
        while offset is not None:
            window = self.agent.call(tool, offset=offset, **arguments)
            offset = window["nextOffset"]
            yield window

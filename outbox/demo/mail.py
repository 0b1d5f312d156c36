"""The demo's mailbox."""

import email.policy
from collections.abc import Iterator
from datetime import datetime
from email.message import EmailMessage
from email.utils import make_msgid
from io import BytesIO
from ssl import SSLContext

from imapclient import FLAGGED, SEEN, IMAPClient
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from outbox.demo.calendars import invitation
from outbox.demo.servers import HOST
from outbox.demo.story import ADDRESS, ELENA, JONAS, MAYA, PRIYA, ROBIN, ago

Filed = tuple[str, list[bytes], EmailMessage]


def fill_mailbox(port: int, password: str, tls: SSLContext) -> None:
    with IMAPClient(HOST, port, ssl=False, timeout=60) as client:
        client.starttls(tls)
        client.login(ADDRESS, password)
        for folder in ("Sent", "Drafts", "Archive", "Trash"):
            client.create_folder(folder)
        mail = [*_catalogue_thread(), *_invoice(), *_newsletters(), *_invitation(), *_everyday_mail()]
        for folder, flags, message in sorted(mail, key=lambda filed: filed[2]["Date"].datetime):
            client.append(folder, message.as_bytes(), flags, message["Date"].datetime)


def _message(sender: str, to: str, subject: str, date: datetime, text: str) -> EmailMessage:
    message = EmailMessage(email.policy.SMTP)
    message["From"], message["To"], message["Subject"], message["Date"] = sender, to, subject, date
    message["Message-ID"] = make_msgid(domain=message["From"].addresses[0].domain)
    message.set_content(text)
    return message


def _reply(original: EmailMessage, date: datetime, text: str) -> EmailMessage:
    subject = f"Re: {original['Subject'].removeprefix('Re: ')}"
    reply = _message(original["To"], original["From"], subject, date, text)
    reply["In-Reply-To"] = original["Message-ID"]
    reply["References"] = f"{original.get('References', '')} {original['Message-ID']}".strip()
    return reply


def _catalogue_thread() -> Iterator[Filed]:
    text = "Hi Robin,\n\nWe have 14 new titles for spring. Could you send two directions for the cover?\n\nMaya"
    brief = _message(MAYA, ROBIN, "Spring catalogue", ago(days=6), text)
    text = "Hi Maya,\n\nGladly. One will be typographic, the other built on Jonas's linocuts.\n\nRobin"
    answer = _reply(brief, ago(days=5, hours=20), text)
    text = (
        "Hi Robin,\n\nThe linocut won, unanimously. Can we go through the proofs next Thursday morning?\n"
        "And is 120 g paper still within the budget?\n\nMaya"
    )
    yield "INBOX", [SEEN], brief
    yield "Sent", [SEEN], answer
    yield "INBOX", [], _reply(answer, ago(hours=2), text)


def _invoice() -> Iterator[Filed]:
    text = "Dear Robin Keller,\n\nYour invoice for the Harbour Books posters is attached.\n\nNorthpress accounts"
    message = _message("Northpress <accounts@northpress.example>", ROBIN, "Invoice 2041", ago(hours=21), text)
    lines = ["Northpress - Invoice 2041", "500 posters, A2, 170 g: EUR 640.00", "VAT 19%: EUR 121.60"]
    pdf = _pdf([*lines, "Total: EUR 761.60", f"Due on {ago(days=-13):%d %B %Y}"])
    message.add_attachment(pdf, maintype="application", subtype="pdf", filename="invoice-2041.pdf")
    yield "INBOX", [FLAGGED], message


def _pdf(lines: list[str]) -> bytes:
    writer, output = PdfWriter(), BytesIO()
    page = writer.add_blank_page(595, 842)
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    fonts = {NameObject("/F1"): DictionaryObject({NameObject(key): NameObject(name) for key, name in font.items()})}
    page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): DictionaryObject(fonts)})
    content = ContentStream(None, writer)
    content.set_data(("BT /F1 14 Tf 24 TL 72 770 Td " + "".join(f"({line}) Tj T* " for line in lines) + "ET").encode())
    page.replace_contents(content)
    writer.write(output)
    return output.getvalue()


def _newsletters() -> Iterator[Filed]:
    for days, title, text in [
        (1.4, "Issue 88: Ink traps are back", "Why a fix for cheap newsprint now turns up on billboards."),
        (8.4, "Issue 87: Setting long tables", "Tabular figures, and when to leave the rules out."),
    ]:
        message = _message("The Kerning Weekly <news@kerning.example>", ROBIN, title, ago(days=days), text)
        message["List-Id"] = "<weekly.kerning.example>"
        message["List-Unsubscribe"] = "<https://kerning.example/unsubscribe>"
        message.add_alternative(f"<h1>{title}</h1><p>{text}</p>", subtype="html")
        yield "INBOX", [], message


def _invitation() -> Iterator[Filed]:
    text = "Ciao Robin,\n\nThe first signs are up. Come and see them before we order the rest.\n\nElena"
    message = _message(ELENA, ROBIN, "Invitation: Signage walk-through", ago(hours=5), text)
    message.add_alternative(invitation().decode(), subtype="calendar", params={"method": "REQUEST"})
    yield "INBOX", [], message


def _everyday_mail() -> Iterator[Filed]:
    text = "Hi Robin,\n\nPlease forward supplier invoices as they come in, so I can close the quarter.\n\nPriya"
    yield "INBOX", [SEEN], _message(PRIYA, ROBIN, "Receipts for this quarter", ago(days=3), text)
    text = "Northpress quoted 120 g at 8% more than 100 g. That still leaves 300 euros of Maya's budget.\n\nJ."
    yield "INBOX", [SEEN], _message(JONAS, ROBIN, "Paper prices", ago(days=1, hours=3), text)
    text = "Dear Elena,\n\nOur offer for the remaining 24 signs comes to 3,900 euros, fitting included.\n\nRobin"
    yield "Sent", [SEEN], _message(ROBIN, ELENA, "Offer for the second floor", ago(days=9), text)
    text = "Hallo Robin,\n\ndie Heizung wird am Montag geprüft. Bitte lassen Sie die Tür offen.\n\nViele Grüße"
    landlord = "Hausverwaltung Müller <buero@mueller.example>"
    yield "Archive", [SEEN], _message(landlord, ROBIN, "Heizungsprüfung", ago(days=16), text)

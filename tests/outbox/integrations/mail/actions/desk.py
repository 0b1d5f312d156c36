"""A mail account on real servers, with its owner and an agent."""

import secrets
from dataclasses import dataclass
from email.message import EmailMessage

import pytest
from selectolax.lexbor import LexborHTMLParser

from outbox.integrations.mail import imap as kept_connections
from outbox.integrations.mail.index import changes
from outbox.integrations.mail.models import MailAccount
from tests.cast import AgentClient, Member, work
from tests.lab.imap import ImapAccount
from tests.lab.proxies import ImapProxy
from tests.lab.smtp import SmtpServer
from tests.outbox.examples import connect_mail

ANNA = "anna@example.org"
PDF, PNG = b"%PDF-1.7\n\x00\xff\r\n.\r\n", b"\x89PNG\r\n\x1a\n\x00"


def mail(subject="Lunch", body="Shall we?", sender=f"Anna <{ANNA}>", html=None, files=False, **headers):
    """`files` adds a PDF and, with `html`, an inline image."""
    message = EmailMessage()
    defaults = {"From": sender, "Subject": subject, "Date": "Fri, 01 Jan 2027 09:30:00 +0000"}
    defaults["Message-ID"] = f"<{secrets.token_hex(6)}@example.org>"
    for name, value in (defaults | {name.replace("_", "-"): value for name, value in headers.items()}).items():
        if value is not None:
            message[name] = value
    message.set_content(body)
    if html:
        message.add_alternative(html, subtype="html")
    if html and files:
        message.get_body("html").add_related(PNG, "image", "png", cid="<logo@example.org>", disposition="inline")
    if files:
        message.add_attachment(PDF, "application", "pdf", filename="Menü.pdf")
    return message


def text_of(message, subtype="plain"):
    return message.get_body([subtype]).get_content().replace("\r\n", "\n").removesuffix("\n")


def addresses(message, header):
    return [address.addr_spec for address in message[header].addresses] if message[header] else []


def files_of(message):
    parts = [part for part in message.walk() if part.get_filename()]
    return {part.get_filename(): part.get_payload(decode=True) for part in parts}


@dataclass
class Desk:
    owner: Member
    agent: AgentClient
    account: MailAccount
    imap: ImapAccount
    proxy: ImapProxy
    smtp: SmtpServer

    def receive(self, *messages, folder="INBOX", **options):
        """Puts mail on the server, and gives the ids by which agents know it."""
        self.imap.append(*messages, folder=folder, **options)
        with self.imap.client(folder) as client:
            uids = sorted(client.search())[-len(messages) :]
        return [changes.record_append(self.account, folder, uid) for uid in uids]

    def listed(self, mailbox="inbox"):
        ids, page = [], {"nextCursor": None}
        while not ids or page["nextCursor"]:
            page = self.agent.call("list_emails", mailbox=mailbox, limit=200, cursor=page["nextCursor"])
            ids += [item["id"] for item in page["items"]]
            assert ids
        return ids

    def propose(self, kind, /, **arguments):
        return self.agent.call(f"enqueue_{kind}", **arguments)

    def refused(self, kind, /, **arguments):
        return self.agent.refused(f"enqueue_{kind}", **arguments)

    def report(self, action):
        return self.agent.call("get_action", actionId=action["id"])

    def approve(self, action):
        """Confirms it unless a rule did, lets the worker run, and gives what the agent is told."""
        if self.report(action)["status"] == "pending_freigabe":
            self.owner.confirm(action)
        work()
        return self.report(action)

    def do(self, kind, /, **arguments):
        return self.approve(self.propose(kind, **arguments))

    def subjects(self, folder="INBOX"):
        return [message["Subject"] for message in self.imap.messages(folder)]

    def configure(self, **settings):
        for name, value in settings.items():
            setattr(self.account, name, value)
        self.account.save()

    def page(self, action, path=""):
        response = self.owner.browser().get(f"/outbox/{action['id']}{path}")
        assert response.status_code == 200
        return LexborHTMLParser(response.content.decode())

    def preview(self, action):
        return self.page(action).css_first("#preview")

    def edit(self, action, **changed):
        """Submits the edit form as a browser would, and gives its errors."""
        form = self.page(action, "/edit").css_first("form[data-draft]")
        response = self.owner.browser().post(f"/outbox/{action['id']}/edit", _filled_in(form) | changed)
        assert response.status_code in (200, 302)
        return [error.text() for error in LexborHTMLParser(response.content).css(".errorlist, [role=alert]")]

    def decide(self, action, decision):
        """Presses a button of the review page, and gives the action that the next page shows."""
        shown = _filled_in(self.page(action).css_first("#decision"))
        response = self.owner.browser().post(f"/outbox/{action['id']}/{decision}", shown)
        work()
        return self.owner.action({"id": response.url.rpartition("/")[2]})


def _filled_in(form):
    data = {}
    for field in form.css("input:not([type=file]), textarea, select"):
        if field.tag == "select":
            value = (field.css_first("[selected]") or field.css_first("option")).attributes["value"] or ""
        elif field.tag == "textarea":
            value = field.text().replace("\n", "\r\n")
        elif field.attributes["type"] == "checkbox" and "checked" not in field.attributes:
            continue
        else:
            value = field.attributes.get("value") or ("on" if "checked" in field.attributes else "")
        data.setdefault(field.attributes["name"], []).append(value)
    return data


@pytest.fixture
def make_desk(owner, make_imap, make_imap_proxy, make_smtp, stack):
    """Takes the options of `make_imap`."""

    def make(member=owner, **options):
        imap, smtp = make_imap(**options), make_smtp()
        proxy = make_imap_proxy(imap)
        account = connect_mail(
            owner=member.person,
            organization=member.organization,
            address=imap.address,
            password=imap.password,
            imap_url=proxy.url,
            smtp_url=smtp.url,
            check=False,
        )
        stack.callback(kept_connections.forget, account.id)
        return Desk(member, member.agent(), account, imap, proxy, smtp)

    return make


@pytest.fixture
def desk(make_desk):
    return make_desk()

"""Sending a new message, a reply or a forward."""

from contextlib import suppress

from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller, access_account
from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt, Outcome
from outbox.integrations.mail import imap
from outbox.integrations.mail.actions import letters, quoting, scheduling, store
from outbox.integrations.mail.actions.arguments import ForwardArguments, ReplyArguments, SendArguments
from outbox.integrations.mail.actions.attachments import Attachments
from outbox.integrations.mail.actions.delivery import Delivery
from outbox.integrations.mail.actions.letters import Letter
from outbox.integrations.mail.actions.references import access_emails, current_rows, discreet, mail_account
from outbox.integrations.mail.actions.writing import LetterKind
from outbox.integrations.mail.index import changes
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import Proposal
from outbox.proposals import action_kind

ANSWERED, FORWARDED = rb"\Answered", b"$Forwarded"


@action_kind
class SendEmail(LetterKind[SendArguments]):
    name = "send_email"
    label = _("Send an email")
    route = "POST mail/send"
    description = "Propose a new email; it is sent once approved. The signature is added for you."
    arguments = SendArguments
    always_listed = True

    def prepare(self, caller: Caller, arguments: SendArguments) -> Proposal[Letter]:
        account = mail_account(access_account(caller, "mail", arguments.account_id, feature="smtp"))
        letter = letters.new_letter(letters.choose_identity(account, arguments.sender))
        letter.take(arguments)
        letter.send_at = scheduling.parse_send_at(caller, arguments.send_at)
        files = Attachments(account)
        files.add_requested(caller, arguments.attachments)
        return letters.propose(letter, files)

    def execute(self, attempt: Attempt[Letter]) -> Outcome:
        return Delivery(attempt, attempt.content).run()


@action_kind
class ReplyEmail(LetterKind[ReplyArguments]):
    name = "reply_email"
    label = _("Reply to an email")
    route = "POST mail/emails/{emailId}/reply"
    description = "Propose a reply. Give only body: recipients, subject, thread and quote are filled in."
    arguments = ReplyArguments

    def prepare(self, caller: Caller, arguments: ReplyArguments) -> Proposal[Letter]:
        account, [email] = access_emails(caller, arguments.account_id, [arguments.email_id], feature="smtp")
        send_at, files = scheduling.parse_send_at(caller, arguments.send_at), Attachments(account)
        files.add_requested(caller, arguments.attachments)
        if not ((arguments.body or "").strip() or files.files):
            raise Refusal("invalid_arguments", _("The reply is empty."), _("Give it a body."))
        with discreet(caller, account):
            letter = quoting.reply(account, email, arguments, arguments.reply_all)
            letter.send_at = send_at
            return letters.propose(letter, files)

    def execute(self, attempt: Attempt[Letter]) -> Outcome:
        return Delivery(attempt, attempt.content, after=mark_answered).run()


@action_kind
class ForwardEmail(LetterKind[ForwardArguments]):
    name = "forward_email"
    label = _("Forward an email")
    route = "POST mail/emails/{emailId}/forward"
    description = "Propose forwarding an email with its attachments; body goes above it."
    arguments = ForwardArguments

    def prepare(self, caller: Caller, arguments: ForwardArguments) -> Proposal[Letter]:
        account, [email] = access_emails(caller, arguments.account_id, [arguments.email_id], feature="smtp")
        send_at, files = scheduling.parse_send_at(caller, arguments.send_at), Attachments(account)
        with discreet(caller, account):
            letter = quoting.forward(account, email, arguments, files)
        letter.send_at = send_at
        files.add_requested(caller, arguments.attachments)
        return letters.propose(letter, files)

    def execute(self, attempt: Attempt[Letter]) -> Outcome:
        return Delivery(attempt, attempt.content, after=_mark_forwarded).run()


def mark_answered(account: MailAccount, letter: Letter) -> None:
    _mark_original(account, letter, ANSWERED)


def _mark_forwarded(account: MailAccount, letter: Letter) -> None:
    with suppress(Refusal):  # a courtesy, and not every server takes keywords
        _mark_original(account, letter, FORWARDED)


def _mark_original(account: MailAccount, letter: Letter, flag: bytes) -> None:
    email = letter.original and current_rows(account, [letter.original]).get(letter.original.email_id)
    if not (letter.original and email):
        return
    original = letter.original.follow(email)
    with imap.connection(account, original.folder) as client:
        if not store.verify(client, [original]):
            return
        client.add_flags([original.uid], [flag], silent=True)
    if flag == ANSWERED:
        changes.record_flags([email], answered=True)

"""Saving, revising and sending drafts."""

from uuid import UUID

from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.access import Caller, access_account
from ironbrain.catalog.errors import Refusal
from outbox import attempts
from outbox.attempts import Attempt, Outcome
from outbox.content import sha256, thaw
from outbox.integrations.mail import compose, imap
from outbox.integrations.mail.actions import letters, quoting, scheduling, store
from outbox.integrations.mail.actions.arguments import SaveDraftArguments, SendDraftArguments
from outbox.integrations.mail.actions.attachments import Attachments
from outbox.integrations.mail.actions.delivery import Delivery, as_warning
from outbox.integrations.mail.actions.letters import Letter
from outbox.integrations.mail.actions.moving import record_move
from outbox.integrations.mail.actions.references import (
    Reference,
    access_emails,
    account_of,
    current_rows,
    discreet,
    mail_account,
)
from outbox.integrations.mail.actions.sending import mark_answered
from outbox.integrations.mail.actions.writing import LetterKind
from outbox.integrations.mail.index import changes, lookup, originals
from outbox.integrations.mail.index.models import Email, message_of
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import Proposal
from outbox.models import Action, Mode, Status
from outbox.proposals import action_kind

DRAFT_FLAGS = [r"\Draft", r"\Seen"]
FOREIGN = gettext_noop("It replaces a draft that someone else wrote or changed.")


@action_kind
class SaveDraft(LetterKind[SaveDraftArguments]):
    name = "save_draft"
    label = _("Save a draft")
    icon = "edit"
    route = "POST mail/drafts"
    description = "Save a draft; nothing is sent. By default it needs no approval if confidence is 0.8 or more."
    arguments = SaveDraftArguments
    scope = "mail:draft"
    feature = "imap"
    reaches_others = False
    rule_conditions = ("recipients", "no_recipients")
    default_mode = Mode.ALLOW_AUTO

    def prepare(self, caller: Caller, arguments: SaveDraftArguments) -> Proposal[Letter]:
        if arguments.reply_all and not arguments.reply_to_email_id:
            raise Refusal("invalid_arguments", "replyAll needs replyToEmailId.")
        named = [email_id for email_id in (arguments.replaces_email_id, arguments.reply_to_email_id) if email_id]
        if named:
            account, emails = access_emails(caller, arguments.account_id, named)
            files = Attachments(account)
            with discreet(caller, account):
                letter = _based_on(caller, emails, arguments, files)
        else:
            account = mail_account(access_account(caller, "mail", arguments.account_id, feature="imap"))
            letter, files = letters.new_letter(letters.choose_identity(account, arguments.sender)), Attachments(account)
            letter.take(arguments)
        files.add_requested(caller, arguments.attachments)
        return letters.propose(letter, files, is_draft=True, must_ask=FOREIGN if letter.draft_is_foreign else "")

    def execute(self, attempt: Attempt[Letter]) -> Outcome:
        account, letter, warnings = account_of(attempt.action), attempt.content, list[str]()
        if "folder" not in attempt.progress:
            _save(attempt, account)
        if letter.draft:
            with as_warning(warnings, gettext("It was saved, but the earlier draft is still there.")):
                _discard_draft(account, letter.draft)
        email_id = None
        with as_warning(warnings, gettext("It was saved, but has no id yet.")):
            place = attempt.progress["folder"], attempt.progress["uid"]
            email_id = changes.record_append(account, *place, letter.message_id(attempt.action))
        return attempts.succeeded(
            {key: value for key, value in (("emailId", email_id), ("warnings", warnings)) if value}
        )


@action_kind
class SendDraft(LetterKind[SendDraftArguments]):
    name = "send_draft"
    label = _("Send a draft")
    route = "POST mail/drafts/{emailId}/send"
    description = "Propose sending a draft as it is now."
    arguments = SendDraftArguments
    takes_attachments = False

    def prepare(self, caller: Caller, arguments: SendDraftArguments) -> Proposal[Letter]:
        account, [email] = access_emails(caller, arguments.account_id, [arguments.email_id], feature="smtp")
        send_at, files = scheduling.parse_send_at(caller, arguments.send_at), Attachments(account)
        with discreet(caller, account):
            _require_draft(email)
            quoting.require_addresses(email)
            files.add_all_of(email)
            letter = quoting.from_draft(account, email, files)
            letter.signature, letter.send_at = "", send_at
            if letter.in_reply_to and (original := lookup.by_message_id(account, letter.in_reply_to)):
                letter.original = Reference.to(original)
            return letters.propose(letter, files)

    def execute(self, attempt: Attempt[Letter]) -> Outcome:
        return Delivery(attempt, attempt.content, before=_require_same_draft, after=_put_draft_away).run()


def _based_on(caller: Caller, emails: list[Email], arguments: SaveDraftArguments, files: Attachments) -> Letter:
    """A reply, a revision, or a revision that is a reply."""
    account, draft = files.account, emails[0] if arguments.replaces_email_id else None
    own = None
    if draft:
        _require_draft(draft)
        own = _own_letter(caller, account, draft)
        if arguments.attachments is None:
            files.add_all_of(draft)
    if arguments.reply_to_email_id:
        letter = quoting.reply(account, emails[-1], arguments, arguments.reply_all)
        if draft and arguments.body is None:
            raise Refusal("invalid_arguments", "With replyToEmailId the draft is written anew, so it needs a body.")
    elif own:
        letter = own
        letter.sign_as(letters.choose_identity(account, arguments.sender or own.sender.address))
        letter.take(arguments)
    else:
        letter = quoting.from_draft(account, emails[0], files, arguments.sender)
        letter.take(arguments)
        if arguments.body is None:
            letter.signature = ""
    letter.draft, letter.draft_is_foreign = Reference.to(draft) if draft else None, bool(draft and not own)
    return letter


def _own_letter(caller: Caller, account: MailAccount, draft: Email) -> Letter | None:
    """What this agent saved, if the draft still is those very bytes and no person edited them before."""
    action = _action_behind(message_of(draft).message_id)
    if not action or action.edits or (action.kind, action.status) != (SaveDraft.name, Status.SUCCEEDED):
        return None
    if (action.agent, action.account_id) != (caller.agent, account.id):
        return None
    is_unchanged = action.progress.get("sha256") == sha256(originals.fetch_original(account, draft))
    return thaw(action, action.current_revision()) if is_unchanged else None


def _action_behind(message_id: str) -> Action | None:
    """The reverse of `Letter.message_id`. Anyone can write such a header, so it proves nothing."""
    try:
        return Action.objects.filter(id=UUID(message_id.lstrip("<").partition("@")[0])).first()
    except ValueError:
        return None


def _require_draft(email: Email) -> None:
    if not email.folder or email.folder.role != "drafts":
        raise Refusal("invalid_arguments", "That email is not a draft.", 'list_emails with mailbox "drafts" has them.')


def _save(attempt: Attempt[Letter], account: MailAccount) -> None:
    letter = attempt.content
    if letter.draft:
        _require_same_draft(account, letter)
    message = compose.with_bcc(compose.build(letter.message(attempt.action, account)), letter.bcc)
    with imap.connection(account) as client:
        drafts = store.provide(client, account, "drafts")
        # Looking first makes a repeat harmless, so a lost reply needs no person.
        is_saved = attempt.action.attempts > 1 and store.holds(
            client, drafts, letter.message_id(attempt.action), attempt.action.created_at
        )
        uid = None if is_saved else store.append(client, drafts, message, DRAFT_FLAGS)
    attempt.checkpoint(folder=drafts, uid=uid, sha256=sha256(message))


def _require_same_draft(account: MailAccount, letter: Letter) -> None:
    """A mail program saves a changed draft as a new message, and removes one that it has sent."""
    draft = letter.draft
    assert draft
    flags = imap.read(account, lambda client: store.verify(client, [draft], readonly=True)).get(draft.uid)
    if flags is None or rb"\Deleted" in flags:
        message = gettext("The draft was changed, sent or removed after this was proposed.")
        raise Refusal("conflict", message, gettext("Nothing was done. Look at the drafts again."))


def _put_draft_away(account: MailAccount, letter: Letter) -> None:
    assert letter.draft
    _discard_draft(account, letter.draft)
    mark_answered(account, letter)


def _discard_draft(account: MailAccount, draft: Reference) -> None:
    """Into the trash, as nothing is ever deleted for good."""
    rows = current_rows(account, [draft])
    with imap.connection(account, draft.folder) as client:
        if not store.verify(client, [draft]):
            return
        trash = store.provide(client, account, "trash")
        moved = store.move(client, [draft], trash)
    if moved.left_behind or not moved.arrived:
        raise Refusal("server_refused", moved.objection)
    record_move(rows, [draft], trash, moved)

"""Answer an invitation that came by mail: a reply to its organizer, and the meeting in the calendar."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal

from django import forms
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop, override
from pydantic import BeforeValidator

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal, invalid
from outbox import policy
from outbox.attempts import Attempt, Outcome
from outbox.integrations.mail import compose
from outbox.integrations.mail.actions.delivery import Delivery, as_warning
from outbox.integrations.mail.actions.letters import Letter, address_of, choose_identity
from outbox.integrations.mail.actions.references import Reference, access_emails, account_of, discreet
from outbox.integrations.mail.actions.sending import mark_answered
from outbox.integrations.mail.addresses import from_header
from outbox.integrations.mail.index import originals
from outbox.integrations.mail.index.models import Email, message_of
from outbox.integrations.mail.models import MailAccount
from outbox.kinds import ActionArguments, ActionKind, Proposal
from outbox.models import Action, Status
from outbox.proposals import action_kind
from outbox.text import one_line

from ..ical import invitations
from ..ical.blocks import Block, Broken, decode, parse
from ..ical.events import Participant
from ..ical.series import Series
from ..models import KIND
from . import wording
from .appointments import require_sending
from .content import Change, Details
from .placing import NO_CALENDAR, place_for
from .plans import clean_text
from .storing import require_unchanged, store

MAX_INVITATION = 1_000_000
RESPONSES = {"accepted": _("Accept"), "tentative": _("Accept tentatively"), "declined": _("Decline")}
SYNONYMS = {"accept": "accepted", "yes": "accepted", "maybe": "tentative", "decline": "declined", "no": "declined"}
LETTERS = {
    "accepted": (_("Accepted: %(title)s"), _("%(name)s has accepted this invitation.")),
    "tentative": (_("Tentative: %(title)s"), _("%(name)s has tentatively accepted this invitation.")),
    "declined": (_("Declined: %(title)s"), _("%(name)s has declined this invitation.")),
}


def _as_typed(value: object) -> object:
    return SYNONYMS.get(word := value.strip().lower(), word) if isinstance(value, str) else value


class RespondArguments(ActionArguments):
    email_id: str
    response: Annotated[Literal["accepted", "tentative", "declined"], BeforeValidator(_as_typed)]


class Reply(Letter):
    """`body` is a note to the organizer."""

    response: str
    request: str
    change: Change

    @property
    def changes_calendar(self) -> bool:
        return self.change.calendar_id != NO_CALENDAR and bool(self.change.before or self.response != "declined")


class ResponseForm(forms.Form):
    response = forms.ChoiceField(label=_("Answer"), choices=RESPONSES, widget=forms.RadioSelect)
    note = forms.CharField(
        label=_("Note to the organizer"), required=False, max_length=2000, widget=forms.Textarea({"rows": 3})
    )


@action_kind
class RespondInvitation(ActionKind[RespondArguments, Reply]):
    name, label, icon = "respond_invitation", _("Answer an invitation"), KIND
    route, arguments = "POST mail/emails/{emailId}/invitation-response", RespondArguments
    description = "Propose answering the invitation in an email: the organizer is told, and it enters the calendar."
    account_kind, feature, scope = "mail", "smtp", "calendar:write"
    content, preview_template = Reply, "calendars/invitation.html"
    reaches_others = True
    amounts_to = ("send_email",)
    varying_fields = {"calendar", "change"}

    def prepare(self, caller: Caller, arguments: RespondArguments) -> Proposal[Reply]:
        if not caller.has_scope("mail"):
            raise Refusal(
                "forbidden", "Answering an invitation also needs the scope mail.", "Only your user can grant it."
            )
        account, [email] = access_emails(caller, arguments.account_id, [arguments.email_id], feature="smtp")
        with discreet(caller, account):
            try:
                proposal = _proposal(account, _draft(caller, account, email, arguments.response))
            except Broken as error:
                raise invalid(_("The invitation cannot be read. %(why)s") % {"why": error}) from None
        require_sending(caller, account, [proposal.content.to[0].address])
        # The calendar would otherwise be a side door to the mail.
        is_private = proposal.content.changes_calendar and not policy.may_read(caller, account)
        return replace(
            proposal, must_ask=gettext_noop("It copies mail that the agent may not read into a calendar.") * is_private
        )

    def facts(self, content: Reply) -> dict[str, Any]:
        return {"recipients": [recipient.address for recipient in content.to]}

    def preview(self, action: Action, content: Reply) -> dict[str, Any]:
        sender = content.original.sender_address if content.original else ""
        return {
            "rows": wording.rows(content.change.old, content.change.new),
            "answer": RESPONSES[content.response],
            "other_sender": "" if sender.lower() == content.to[0].key else sender,
        }

    def form(self, action: Action, content: Reply, data: Any = None, files: Any = None) -> ResponseForm:
        return ResponseForm(data, initial={"response": content.response, "note": content.body})

    def edit(self, caller: Caller, action: Action, content: Reply, form: ResponseForm) -> Proposal[Reply]:
        typed = {"response": form.cleaned_data["response"], "body": clean_text(form.cleaned_data["note"], "note")}
        return _proposal(account_of(action), content.model_copy(update=typed, deep=True))

    def listed_title(self, title: str) -> str:
        response, _colon, meeting = title.partition(":")
        return LETTERS[response.lower()][0] % {"title": meeting.strip()}

    def listed_summary(self, summary: str) -> str:
        return wording.translated_summary(summary)

    def editable(self, content: Reply) -> dict[str, Any]:
        return {"response": content.response, "note": content.body}

    def compared(self, content: Reply) -> dict[str, Any]:
        return self.editable(content) | {"response": str(RESPONSES[content.response])}

    def execute(self, attempt: Attempt[Reply]) -> Outcome:
        reply: Reply = attempt.content
        check = (lambda account, letter: require_unchanged(reply.change)) if reply.changes_calendar else None
        outcome = Delivery(attempt, reply, before=check, after=mark_answered).run()
        if outcome.status != Status.SUCCEEDED or not reply.changes_calendar:
            return outcome
        result = dict(outcome.result or {})
        warnings = result.pop("warnings", [])
        with as_warning(warnings, gettext_noop("The answer was sent, but the calendar could not be updated.")):
            store(attempt, reply.change, tells_others=False)
            result |= {"appointmentId": str(reply.change.subject), "calendarId": str(reply.change.calendar_id)}
        return replace(outcome, result=result | ({"warnings": warnings} if warnings else {}))


def _draft(caller: Caller, account: MailAccount, email: Email, response: str) -> Reply:
    request = _request_in(account, email)
    event, original = request.main, Reference.to(email)
    if event.organizer is None or not request.uid:
        raise invalid("The invitation names no organizer to answer, or no UID.")
    identity = choose_identity(account, preferred=[person.address for person in event.attendees])
    if event.organizer.address in (sender.address.lower() for sender in account.senders()):
        raise invalid("This is the user's own invitation.")
    target = place_for(caller, account, request)
    thread = [original.message_id] if compose.MESSAGE_ID.fullmatch(original.message_id) else []
    change = Change(**dict(target), old=_shown(request, target.before), zone=caller.person.time_zone)
    change.new = Details.of(event, (event.start, event.end), request if request.master else None)
    return Reply(
        sender=address_of(identity),
        to=[from_header(event.organizer.name, event.organizer.address)],
        in_reply_to="".join(thread),
        references=thread,
        original=original,
        response=response,
        request=str(request.calendar),
        change=change,
    )


def _request_in(account: MailAccount, email: Email) -> Series:
    parts = [part for part in message_of(email).attachments if part["type"] == "text/calendar" or _is_ics(part)]
    if not parts:
        raise invalid("This email holds no invitation.", "One has a text/calendar part among its attachments.")
    part = min(parts, key=_is_ics)
    if part["size"] > MAX_INVITATION:
        raise Refusal("too_large", f"The invitation is over the limit of {MAX_INVITATION:,} bytes.")
    found = originals.fetch_part(account, email, part["id"])
    calendar = parse(decode(found.data(), found.parameter("charset")))
    method = (calendar.value("METHOD") or found.parameter("method")).upper()
    if method != "REQUEST":
        raise invalid(f"This email's calendar data asks for no answer: its method is {method[:20] or 'missing'}.")
    if len({event.value("UID") for event in calendar.named("VEVENT")}) > 1:
        raise invalid("The invitation holds several different meetings.")
    return Series(Block("VCALENDAR", children=[*calendar.named("VTIMEZONE"), *calendar.named("VEVENT")]))


def _is_ics(part: Mapping[str, Any]) -> bool:
    return bool(part["type"] == "application/ics" or part["name"].lower().endswith(".ics"))


def _shown(request: Series, before: str | None) -> Details | None:
    """What the calendar has now, where the request as a whole replaces it."""
    own = Series.read(before) if before and request.master else None
    return Details.of(own.main, (own.main.start, own.main.end), own) if own else None


def _proposal(account: MailAccount, reply: Reply) -> Proposal[Reply]:
    change, me = reply.change, Participant(reply.sender.key, reply.sender.name, reply.response)
    own = Series.read(change.before) if change.before else None
    change.after = str(invitations.answered_copy(Series.read(reply.request), own, me))
    reply.calendar = invitations.reply_to(Series.read(reply.request), me, reply.body).folded().decode()
    subject, sentence = LETTERS[reply.response]
    facts = {"title": one_line(change.shown.summary[:200]), "name": me.name or me.address}
    with override(account.owner.usual_language):
        reply.subject, reply.text = subject % facts, f"{sentence % facts}\n\n{reply.body}".strip()
    with override("en"):
        title = subject % facts
        span = wording.span_in_words(*change.shown.times(account.owner.zone))
    return Proposal(
        account=account,
        content=reply,
        title=title,
        summary=f"{span} · {reply.to[0].address}",
        subject_ids=[reply.original.email_id] if reply.original else [],
        quotes=[account],
    )

"""A letter in the parts that a reviewer reads. What the server added may be folded, but no word of an agent's."""

import re
from dataclasses import dataclass

from django.db.models import Q

from outbox.inspection import texts
from outbox.inspection.recipients import Circle
from outbox.integrations.mail.actions import conversations, markup, review
from outbox.integrations.mail.actions.letters import ACTION_IN_MESSAGE_ID, Letter
from outbox.integrations.mail.models import MailAccount
from outbox.models import Action, Decision
from outbox.reads import in_ascii
from outbox.warnings import Outgoing

MOST_LINES, MOST_CHARACTERS, GIST_CHARACTERS = 4, 300, 240


@dataclass(frozen=True)
class Part:
    text: str
    html: str
    fold: str = ""
    """What it is, if it is folded: "signature", "quote" or "forward"."""

    @property
    def is_long(self) -> bool:
        return self.lines > MOST_LINES or len(self.text) > MOST_CHARACTERS

    @property
    def lines(self) -> int:
        return self.text.count("\n") + 1

    @property
    def shown_html(self) -> str:
        return self.html and markup.for_review(self.html)

    @property
    def gist(self) -> str:
        """Its first words, after the heading that the server put above them."""
        words = self.text.partition("\n\n" if self.fold == "forward" else "\n")[2][: 4 * GIST_CHARACTERS]
        return " ".join(re.sub(r"(?m)^[> ]+", "", words).split())[:GIST_CHARACTERS]

    def without(self, ending: "Part") -> "Part | None":
        """None unless it ends in exactly that, so a fold holds nothing but the server's own characters."""
        if not (ending.text and self.text.endswith(ending.text) and (not self.html or self.html.endswith(ending.html))):
            return None
        text = self.text.removesuffix(ending.text).removesuffix("\n\n")
        return Part(text, self.html.removesuffix(ending.html).removesuffix("\n"))


def parts(action: Action, letter: Letter) -> list[Part]:
    """Together they are all of the letter."""
    whole = Part(letter.text, letter.html)
    if action.warnings:  # Then what the recipients would get is the very question.
        return [whole]
    rest, endings = whole, list[Part]()
    for ending in (_quote(action, letter), _signature(letter)):
        if (before := rest.without(ending)) is not None:
            is_folded = ending.is_long and (ending.fold == "signature" or _may_go_unread(action, letter))
            rest, endings = before, [ending if is_folded else Part(ending.text, ending.html), *endings]
    return [part for part in (rest, *endings) if part.text or part.html] if any(p.fold for p in endings) else [whole]


def has_files_to_open(action: Action, letter: Letter) -> bool:
    """The page shows no file's content. Any but those that came with somebody else's email may be an agent's words."""
    sources = {file.email_id for file in letter.attachments}
    is_passed_on = letter.original is not None and sources == {letter.original.email_id}
    return bool(sources) and not (is_passed_on and _is_others_writing(action, letter))


def _quote(action: Action, letter: Letter) -> Part:
    html = letter.html and (letter.quote_html or markup.from_text(letter.quote))
    return Part(letter.quote, html, "quote" if review.is_reply(action, letter) else "forward")


def _signature(letter: Letter) -> Part:
    text = letter.signature and f"-- \n{letter.signature}"
    return Part(text, letter.html and markup.from_text(text), "signature")


def _may_go_unread(action: Action, letter: Letter) -> bool:
    """What only goes back to its writer can harm nobody. Whoever tricked the agent may have written the rest."""
    if not (letter.original and _is_others_writing(action, letter)):
        return False
    sender = in_ascii(letter.original.sender_address)
    others = {each.key for each in letter.recipients} - {sender, letter.sender.key}
    if others and review.is_reply(action, letter) and others - conversations.addressees(action, letter.original):
        return False
    return not others or not (Circle.of(action, Outgoing(recipients=[sender])).strangers or _has_tricks(letter))


def _has_tricks(letter: Letter) -> bool:
    """In a quote these earn no warning, since newsletters are full of them."""
    return any(texts.check(Outgoing(text=letter.quote, markup=letter.quote_html or None), lambda _domain: True))


def _is_others_writing(action: Action, letter: Letter) -> bool:
    """An agent could plant its words in a draft, a mail to its own side, or one that bounces, and then quote that."""
    if not (letter.original and (sender := letter.original.sender_address)):
        return False
    ours = Q(address__iexact=sender) | Q(identities__address__iexact=sender)
    return not (
        MailAccount.objects.filter(ours, organization=action.organization_id).exists() or _echoes_unread(letter)
    )


def _echoes_unread(letter: Letter) -> bool:
    """Whether the thread holds a message that an agent wrote and no person confirmed."""
    ids = ACTION_IN_MESSAGE_ID.findall(" ".join(letter.references))
    approvals = Decision.objects.filter(revision__action__in=ids, verdict=Decision.Verdict.APPROVED)
    return approvals.filter(Q(person=None) | Q(agent__isnull=False)).exists()

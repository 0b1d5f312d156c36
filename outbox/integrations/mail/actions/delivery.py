"""Sending an approved letter, and what follows once it has left."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _

from ironbrain.catalog.errors import Refusal
from outbox import attempts
from outbox.attempts import Attempt, ItemOutcome, Outcome
from outbox.execution import PASSING_FAULTS
from outbox.integrations.mail import compose, folders, imap, smtp
from outbox.integrations.mail.actions import store
from outbox.integrations.mail.actions.letters import Letter, choose_identity
from outbox.integrations.mail.actions.references import account_of
from outbox.integrations.mail.imap_client import Client
from outbox.integrations.mail.models import MailAccount
from outbox.integrations.mail.smtp_session import Verdict

logger = logging.getLogger(__name__)

ITEM_STATUS: dict[str, Any] = {
    "accepted": "succeeded",
    "refused": "failed",
    "deferred": "waiting",
    "unknown": "unknown",
}

Step = Callable[[MailAccount, Letter], None]


class Delivery:
    """One attempt. `before` may refuse while nothing has left; `after` runs once something has."""

    def __init__(
        self, attempt: Attempt[Any], letter: Letter, before: Step | None = None, after: Step | None = None
    ) -> None:
        self.attempt, self.letter, self.before, self.after = attempt, letter, before, after
        self.account = account_of(attempt.action)
        self.message_id = self.letter.message_id(attempt.action)
        self.message = b""
        self.verdicts = {recipient.address: Verdict("deferred") for recipient in self.letter.recipients}
        self.verdicts |= {address: Verdict(*known) for address, known in attempt.progress.get("verdicts", {}).items()}
        self.warnings: list[str] = attempt.progress.get("warnings", [])

    def run(self) -> Outcome:
        if self._with("deferred"):
            self._submit()
        if self._with("unknown"):
            message = _("The server's answer to the message was lost, so it may or may not have been sent.")
            return attempts.unknown(Refusal("connection_failed", message), self._items())
        if self._with("accepted") and not self.attempt.progress.get("tidied"):
            self._tidy_up()
        return self._outcome()

    def _with(self, status: str) -> list[str]:
        return [address for address, verdict in self.verdicts.items() if verdict.status == status]

    def _submit(self) -> None:
        waiting, is_first = self._with("deferred"), not self._with("accepted")
        try:
            sender = choose_identity(self.account, self.letter.sender.address)
            if is_first and self.before:
                self.before(self.account, self.letter)
            commit = self.attempt.point_of_no_return
            self.verdicts |= smtp.submit(self.account, sender.address, waiting, self._built(), commit)
        except Refusal as refusal:
            if is_first:
                raise
            # Some have it already, and the result has to say so whatever goes wrong now.
            passing = refusal.code in PASSING_FAULTS
            self.verdicts |= dict.fromkeys(waiting, Verdict("deferred" if passing else "refused", refusal.message))
        if self._with("unknown") and is_first and self._provider_filed_it():
            self.verdicts |= dict.fromkeys(self._with("unknown"), Verdict("accepted", _("Found in Sent.")))
        if not self._with("unknown"):
            # A letter that was only put off has no progress, so its next attempt gets every check again.
            final = {address: [v.status, v.reply] for address, v in self.verdicts.items() if v.status != "deferred"}
            self.attempt.checkpoint(self._items(), **({"verdicts": final} if final else {}))

    def _built(self) -> bytes:
        self.message = self.message or compose.build(self.letter.message(self.attempt.action, self.account))
        return self.message

    def _provider_filed_it(self) -> bool:
        """A copy in Sent proves that it left. No copy proves nothing."""
        try:
            return imap.read(self.account, self._is_in_sent)
        except Refusal:
            return False

    def _is_in_sent(self, client: Client) -> bool:
        sent = folders.with_role(folders.list_folders(client, self.account, store.FOLDERS_TRUSTED_FOR), "sent")
        return sent is not None and store.holds(client, sent.name, self.message_id, self.attempt.action.created_at)

    def _tidy_up(self) -> None:
        if self.account.imap and not self.account.files_sent_copy:
            with as_warning(self.warnings, _("It was sent, but no copy could be filed in Sent.")):
                self.message = compose.with_bcc(self._built(), self.letter.bcc)
                imap.read(self.account, self._file_copy)
        if self.after:
            with as_warning(self.warnings, _("It was sent, but the mailbox could not be updated.")):
                self.after(self.account, self.letter)
        if self._with("deferred"):
            self.attempt.checkpoint(tidied=True, warnings=self.warnings)

    def _file_copy(self, client: Client) -> None:
        """Safe to repeat, as it looks first."""
        if not self._is_in_sent(client):
            store.append(client, store.provide(client, self.account, "sent"), self.message, [r"\Seen"])

    def _outcome(self) -> Outcome:
        if self._with("deferred") and not self.attempt.is_last:
            message = _("The server cannot take it for every recipient yet: %(said)s") % self._said("deferred")
            hint = _("It is tried again for those alone.")
            return attempts.try_later(Refusal("server_refused", message, hint), self._items())
        self.verdicts |= {
            address: Verdict("refused", self.verdicts[address].reply) for address in self._with("deferred")
        }
        if not self._with("accepted"):
            message = _("The server refused the message: %(said)s") % self._said("refused")
            return attempts.failed(Refusal("server_refused", message, _("Nothing was sent.")), self._items())
        if refused := self._with("refused"):
            self.warnings.append(_("It was not sent to: %(refused)s.") % {"refused": ", ".join(refused)})
        result = {"messageId": self.message_id} | ({"warnings": self.warnings} if self.warnings else {})
        return attempts.succeeded(result, self._items())

    def _said(self, status: str) -> dict[str, str]:
        return {"said": self.verdicts[self._with(status)[0]].reply}

    def _items(self) -> list[ItemOutcome]:
        return [
            ItemOutcome(item=address, status=ITEM_STATUS[verdict.status], detail=verdict.reply)
            for address, verdict in self.verdicts.items()
        ]


@contextmanager
def as_warning(warnings: list[str], message: str) -> Iterator[None]:
    """For what follows the deed. Were its failure the action's, someone would do the deed again."""
    try:
        yield
    except Refusal as refusal:
        warnings.append(f"{message} {refusal.message}")
    except Exception:
        logger.exception(message)
        warnings.append(message)

"""Logging in to a mail server, for IMAP and SMTP alike: which secret to show, and what a refusal means."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeVar

from django.utils.translation import gettext as _

from ironbrain.accounts.problems import report_problem
from ironbrain.accounts.providers.presets import APP_PASSWORD, MICROSOFT_NOTE, preset_for_servers
from ironbrain.accounts.providers.tokens import access_token
from ironbrain.catalog.errors import Refusal
from ironbrain.scrubbing import Scrubber
from outbox.integrations.mail.addresses import quoted
from outbox.integrations.mail.models import MailAccount

T = TypeVar("T")

NEEDS_OAUTH = re.compile(r"basic ?auth\w* (is )?(disabled|blocked)|BasicAuthBlocked", re.IGNORECASE)
NEEDS_APP_PASSWORD = re.compile(r"app(lication)?[- ](specific )?password", re.IGNORECASE)
SMTP_SWITCHED_OFF = re.compile(r"SmtpClientAuthentication is disabled", re.IGNORECASE)


@dataclass(frozen=True)
class Credentials:
    username: str
    secret: str = field(repr=False)
    is_token: bool = False

    @property
    def xoauth2(self) -> str:
        return f"user={self.username}\1auth=Bearer {self.secret}\1\1"

    @property
    def plain(self) -> str:
        return f"\0{self.username}\0{self.secret}"

    def scrub(self, text: str) -> str:
        """A server may quote what it was sent, in any of the forms it was sent in."""
        return " ".join(self._scrubber.text(text).split())[:200]

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber([self.xoauth2, self.plain, self.secret, quoted(self.secret)[1:-1]], mark="…")


class LoginRejected(Exception):
    """The server said for certain that it does not accept these credentials. The argument is its wording."""


def log_in(account: MailAccount, attempt: Callable[[Credentials], T], protocol: Literal["imap", "smtp"] = "smtp") -> T:
    """Calls `attempt` with the current credentials. After a definite refusal, nobody tries them again."""
    require_working_login(account)
    username = (protocol == "smtp" and account.smtp_username) or account.username
    credentials = _credentials(account, username)
    for is_last in (not credentials.is_token, True):
        try:
            return attempt(credentials)
        except LoginRejected as rejection:
            said = credentials.scrub(str(rejection))
        if is_last:
            break
        credentials = _credentials(account, username, credentials.secret)  # a token can be revoked early
    message = _("The %(protocol)s server refused the login: “%(said)s”") % {"protocol": protocol.upper(), "said": said}
    report_problem(account, message)
    raise Refusal("auth_failed", message, _advice(account, said))


def require_working_login(account: MailAccount) -> None:
    if account.problem:
        raise Refusal("auth_failed", account.problem, _("Its owner has to repair the login on the account's page."))


def _credentials(account: MailAccount, username: str, rejected: str = "") -> Credentials:
    if account.oauth is None:
        return Credentials(username, account.secret)
    return Credentials(username, access_token(account.oauth, rejected), is_token=True)


def _advice(account: MailAccount, said: str) -> str:
    if SMTP_SWITCHED_OFF.search(said):
        return _("A Microsoft 365 admin has to switch on Authenticated SMTP for this mailbox.")
    if account.oauth:
        return _("Sign in again and allow all that is asked for. Check that IMAP and SMTP are switched on.")
    if NEEDS_OAUTH.search(said):
        return str(MICROSOFT_NOTE)
    if (preset := preset_for_servers(account.imap_url, account.smtp_url)) and preset.note:
        return str(preset.note)
    return str(APP_PASSWORD) if NEEDS_APP_PASSWORD.search(said) else _("Check the user name and the password.")

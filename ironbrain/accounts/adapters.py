import time
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.models import Authenticator
from django.http import HttpRequest
from django.utils.translation import get_language_from_request
from django.utils.translation import gettext_lazy as _

from ironbrain.accounts.models import Person
from ironbrain.accounts.sealing import seal, unseal

SELF_EVIDENT = {
    "account/messages/logged_in.txt",
    "account/messages/logged_out.txt",
    "mfa/messages/recovery_codes_generated.txt",
}
SIGNED_IN_SESSION_KEY = "signed_in_at"
FRESH_SECONDS = 300


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        """Sends nothing: an agent can read its person's mailbox, so no mail may be a key."""

    def add_message(self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kw: Any) -> None:
        if message_template not in SELF_EVIDENT:
            super().add_message(request, level, message_template, *args, **kw)

    def login(self, request: HttpRequest, user: Person) -> None:
        super().login(request, user)
        request.session[SIGNED_IN_SESSION_KEY] = time.time()
        Person.objects.filter(id=user.id).update(browser_language=get_language_from_request(request))

    def is_reauthentication_required(self, **_options: Any) -> bool:
        """allauth would ask for the password seconds after it was typed."""
        return bool(time.time() - self.request.session.get(SIGNED_IN_SESSION_KEY, 0) > FRESH_SECONDS)


class SecondFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": _("That code or passkey was not accepted. A code works only once."),
    }

    def encrypt(self, text: str) -> str:
        return seal(text)

    def decrypt(self, encrypted_text: str) -> str:
        return unseal(encrypted_text)

    def generate_authenticator_name(self, user: Person, type: str) -> str:
        return _("Passkey %(number)d") % {"number": Authenticator.objects.filter(user=user, type=type).count() + 1}

    def _get_site_name(self) -> str:
        return "Ironbrain"

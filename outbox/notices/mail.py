"""Notifications by mail, through the operator's server and never through a connected account."""

import smtplib
from contextlib import closing, suppress
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _

from ironbrain.accounts.models import Person
from ironbrain.catalog.errors import Refusal
from ironbrain.network.endpoints import Endpoint
from ironbrain.network.smtp import GuardedSmtp
from outbox.notices.wording import Message


class _Session(GuardedSmtp):
    def submit(self, mail: EmailMessage) -> None:
        code, greeting = self.connect(self.endpoint.host, self.endpoint.port)
        if code != 220:
            raise smtplib.SMTPConnectError(code, greeting)
        if self.endpoint.starttls:
            self.ehlo()
            self.start_tls()
        if settings.NOTICE_SMTP_USER:
            self.login(settings.NOTICE_SMTP_USER, settings.NOTICE_SMTP_PASSWORD)
        self.send_message(mail)
        with suppress(OSError):
            self.quit()


def check_settings() -> None:
    if not settings.NOTICE_SMTP_URL:
        return
    try:
        Endpoint.parse(settings.NOTICE_SMTP_URL, "smtp")
        validate_email(settings.NOTICE_FROM)
    except ValueError as error:
        raise ImproperlyConfigured(f"IRONBRAIN_SMTP_URL is not valid. {error}") from None
    except ValidationError:
        raise ImproperlyConfigured("IRONBRAIN_SMTP_FROM must be an address, such as ironbrain@example.org.") from None
    if not (settings.NOTICE_SMTP_USER + settings.NOTICE_SMTP_PASSWORD).isascii():
        raise ImproperlyConfigured("IRONBRAIN_SMTP_USER and IRONBRAIN_SMTP_PASSWORD must be ASCII.")


def send(person: Person, message: Message) -> None:
    from ironbrain.network.failures import connection_refusal

    if not settings.NOTICE_SMTP_URL:
        raise Refusal("missing_config", _("The operator has not set a mail server (IRONBRAIN_SMTP_URL)."))
    endpoint = Endpoint.parse(settings.NOTICE_SMTP_URL, "smtp")
    try:
        with closing(_Session(endpoint)) as session:
            session.submit(_compose(person, message))
    except smtplib.SMTPAuthenticationError:
        raise Refusal("auth_failed", _("The mail server refused IRONBRAIN_SMTP_USER or its password.")) from None
    except smtplib.SMTPRecipientsRefused:
        raise Refusal("connection_failed", _("The mail server refused the recipient's address.")) from None
    except smtplib.SMTPResponseException as error:
        refused = _("The mail server refused the mail, with code %(code)d.") % {"code": error.smtp_code}
        raise Refusal("connection_failed", refused) from None
    except OSError as error:
        raise connection_refusal(error, str(endpoint)) from error


def _compose(person: Person, message: Message) -> EmailMessage:
    mail = EmailMessage()
    mail["From"], mail["To"] = Address("Ironbrain", addr_spec=settings.NOTICE_FROM), person.email
    mail["Subject"], mail["Date"] = message.title, formatdate()
    mail["Message-ID"] = make_msgid(domain=settings.NOTICE_FROM.rpartition("@")[2])
    mail["Auto-Submitted"] = "auto-generated"  # RFC 3834: no out-of-office replies
    footer = _("To change or stop these mails: %(url)s") % {"url": f"{settings.PUBLIC_URL}/settings/notifications"}
    details = "\n".join(f"- {line}" for line in message.lines)
    text = "\n\n".join(filter(None, [f"{message.title}:\n{message.url}", details, f"-- \n{footer}"]))
    mail.set_content(text, cte="quoted-printable")
    return mail

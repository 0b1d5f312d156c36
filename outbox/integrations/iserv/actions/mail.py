"""iserv_mail_send is the ordinary send, from the school's address. The same rules and scope hold for it."""

from dataclasses import replace
from typing import Any

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.registry import OPERATIONS, declare
from ironbrain.catalog.schemas import Result
from outbox.integrations.mail.actions.arguments import SendArguments
from outbox.integrations.mail.actions.sending import SendEmail

from ..companions import mail_of
from ..models import KIND
from ..sessions import access_school

ORDINARY = OPERATIONS[SendEmail().tool_name]


def _needs_mail_scope(caller: Caller) -> Refusal | None:
    message = f"iserv_mail_send also needs the scope {ORDINARY.scope}, which this agent lacks."
    return None if caller.has_scope(ORDINARY.scope) else Refusal("forbidden", message, "Only your user can grant it.")


def _prepare(caller: Caller, arguments: SendArguments) -> Any:
    school = access_school(caller, arguments.account_id)
    mailbox = mail_of(school)
    if mailbox is None or all(usable.id != mailbox.id for usable in caller.accounts):
        message = "The school's mail is not connected, or was not given to this agent."
        raise Refusal("missing_smtp", message, f"The account's owner can connect it at {school.page_url}.")
    assert ORDINARY.prepare
    return ORDINARY.prepare(caller, arguments.model_copy(update={"account_id": mailbox.id}))


def _propose(caller: Caller, draft: Any) -> Result:
    return ORDINARY.run(caller, draft)


declare(
    replace(
        ORDINARY,
        name="iserv_mail_send",
        description="Propose an email from the IServ address; it is sent once approved.",
        route="POST iserv/mail/send",
        scope="iserv:write",
        check=_needs_mail_scope,
        account_kind=KIND,
        feature="",
        always_listed=False,
        prepare=_prepare,
        run=_propose,
    )
)

"""Who reaches which email and run, and why no agent gains anything by way of a built-in one."""

from collections.abc import Iterable

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent, ConnectedAccount
from ironbrain.accounts.scopes import expand
from ironbrain.catalog.errors import Refusal
from outbox import policy
from outbox.models import Mode

from .models import Email, Inbox, Run

# The scopes of a built-in agent: it reads and proposes, and never confirms or administers.
GRANTABLE = (
    *("mail", "mail:draft", "mail:write", "calendar", "calendar:write"),
    *("connectors", "connectors:write", "iserv", "iserv:write"),
)


def readable_inboxes(caller: Caller) -> QuerySet[Inbox]:
    usable = Q(account=None) | Q(account__in=[account.id for account in caller.accounts])
    return Inbox.objects.filter(usable, membership=caller.membership)


def visible_emails(caller: Caller) -> QuerySet[Email]:
    readable = Exists(readable_inboxes(caller).filter(id=OuterRef("inbox")))
    own = Email.objects.filter(readable, membership=caller.membership, deleted=False)
    return own.select_related("inbox__membership")


def visible_runs(caller: Caller) -> QuerySet[Run]:
    runs = Run.objects.filter(membership=caller.membership).select_related("agent", "email").defer("conversation")
    if caller.agent and caller.agent.account_ids is not None:
        return runs.filter(Q(email=None) | Q(email__inbox__in=readable_inboxes(caller)))
    return runs


def governing_accounts(caller: Caller, inboxes: QuerySet[Inbox]) -> list[ConnectedAccount]:
    """The accounts whose rules decide on reading these inboxes.

    Mail without an account falls under its person's general rules. So does an unknown id, lest a held read tell.
    """
    ids = set(inboxes.values_list("account", flat=True))
    accounts = [account for account in caller.accounts if account.id in ids]
    return accounts if accounts and None not in ids else [*accounts, _no_account(caller)]


def _no_account(caller: Caller) -> ConnectedAccount:
    return ConnectedAccount(id=None, owner=caller.person, kind="mail", name="Submitted mail")


def require_as_wide(caller: Caller, name: str, scopes: Iterable[str], account_ids: Iterable[str] | None) -> None:
    """An agent may create, change or start only a built-in agent that can do no more than it can itself."""
    if caller.agent is None:
        return
    hint = "Your user can do it on the pages, or grant you as much."
    if missing := [scope for scope in scopes if not caller.has_scope(scope)]:
        raise Refusal(
            "forbidden",
            _("The built-in agent %(name)s has scopes that you lack: %(missing)s.")
            % {"name": name, "missing": ", ".join(missing)},
            hint,
        )
    own = caller.agent.account_ids
    if own is not None and (account_ids is None or not set(account_ids) <= set(own)):
        raise Refusal(
            "forbidden", _("The built-in agent %(name)s may use accounts that you may not.") % {"name": name}, hint
        )


def require_may_start(caller: Caller, agents: Iterable[Agent]) -> None:
    for agent in agents:
        require_as_wide(caller, agent.name, agent.scopes, agent.account_ids)


def may_read_transcript(caller: Caller, run: Run) -> bool:
    """A model may repeat anything that it read, so the caller has to be free to read all that it could."""
    accounts = [account for account in caller.accounts if str(account.id) in run.account_ids]
    if len(accounts) < len(run.account_ids):
        return False
    if caller.agent is None:
        return True
    rules = policy.Policy(caller.organization.id)
    if not run.mail_id:
        general = rules.for_account(policy.read_kind("mail"), caller, _no_account(caller))
        if not caller.has_scope("inbox/emails") or general.mode != Mode.ALLOW_ALWAYS:
            return False
    has_scopes = all(map(caller.has_scope, expand(run.scopes)))
    return has_scopes and all(rules.lets_read(caller, account) for account in accounts)

from typing import Annotated, Any, Literal
from uuid import UUID

import httpx2
from django import forms
from django.core.validators import RegexValidator
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext, gettext_noop
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Agent
from ironbrain.accounts.scopes import SCOPES, check_scopes, expand
from ironbrain.accounts.sealing import seal
from ironbrain.accounts.tokens import revoke_agent
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.schemas import AnyCase
from ironbrain.network.addresses import LONGEST_URL, host_of
from outbox.fields import LinesField
from outbox.managed.addresses import read_url
from outbox.managed.family import ChoicesField, Family, Settings, SettingsForm, Shown, Values
from outbox.text import plain_breaks

from ..access import GRANTABLE, readable_inboxes, require_as_wide, require_may_start
from ..models import BuiltInAgent, Inbox, Run
from . import runs
from .prompts import STARTERS

DEFAULT_URLS = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
EXAMPLE = "https://models.example.org/v1"
LONGEST_PROMPT = 16_000


class AgentSettings(Settings):
    prompt: str = Field(max_length=LONGEST_PROMPT, description=f"Its task, or a starting prompt: {', '.join(STARTERS)}")
    model: str = Field(max_length=200, description="The name that the provider gives it")
    provider: Annotated[Literal["openai", "anthropic"], AnyCase] = Field("openai", description="The API that it speaks")
    base_url: str = Field("", max_length=LONGEST_URL, description="Default: the provider's own")
    inbox_ids: list[UUID] = Field([], max_length=50, description="The inboxes whose mail starts it")
    scopes: list[str] = Field([], max_length=20, description="None that you lack. Default: mail")
    account_ids: list[UUID] = Field([], max_length=100, description="Default: all that you may use")
    max_steps: int = Field(8, ge=1, le=50, description="Requests to the model in one run")
    max_tokens: int = Field(100_000, ge=100, le=10_000_000, description="In one run, read and written")
    max_runs_per_day: int = Field(200, ge=1, le=100_000)


class AgentShown(Shown):
    prompt: str | None = None
    prompt_version: int
    model: str
    provider: str
    base_url: str
    has_key: bool
    paused: bool | None = None
    inbox_ids: list[UUID]
    scopes: list[str]
    account_ids: list[UUID]
    max_steps: int
    max_tokens: int
    max_runs_per_day: int


class AgentForm(SettingsForm):
    prompt = LinesField(
        label=_("Prompt"),
        max_length=LONGEST_PROMPT,
        widget=forms.Textarea({"rows": 6}),
        help_text=_("What it is to do with each email. Earlier versions are kept."),
    )
    inbox_ids = ChoicesField(label=_("Inboxes"), required=False, when_empty=_("None"))
    provider = forms.ChoiceField(label=_("API"), choices=BuiltInAgent.Provider.choices)
    base_url = forms.CharField(
        label=_("Address"),
        required=False,
        max_length=LONGEST_URL,
        widget=forms.TextInput({"inputmode": "url"}),
        help_text=_(
            "Where the model runs, and so where mail is sent. Empty: OpenAI or Anthropic itself. For Ollama: http://localhost:11434/v1"
        ),
    )
    model = forms.CharField(label=_("Model"), max_length=200, help_text=_("It has to be able to call tools."))
    scopes = ChoicesField(label=_("What it may do"), choices={scope: SCOPES[scope] for scope in GRANTABLE})
    account_ids = ChoicesField(
        label=_("Accounts"), required=False, when_empty=_("All"), help_text=_("None chosen: all of yours.")
    )
    max_steps = forms.IntegerField(label=_("Step limit per run"), min_value=1, max_value=50)
    max_tokens = forms.IntegerField(label=_("Token limit per run"), min_value=100, max_value=10_000_000)
    max_runs_per_day = forms.IntegerField(label=_("Run limit per day"), min_value=1, max_value=100_000)
    field_order = ["name", "prompt", "inbox_ids", "provider", "base_url", "model", "secret"]

    def __init__(self, caller: Caller, data: Any, initial: Values) -> None:
        super().__init__(caller, data, initial)
        inboxes = {str(inbox.id): inbox.name for inbox in readable_inboxes(caller).order_by("name")}
        self.offer("inbox_ids", inboxes)
        self.fields["inbox_ids"].help_text = "" if inboxes else _("No inbox yet")
        self.offer("account_ids", {str(account.id): account.name for account in caller.accounts})


class Agents(Family[BuiltInAgent]):
    model, noun, plural, icon = BuiltInAgent, "agent", "agents", "agent"
    about = "A built-in agent is a model that works on each new email of its inboxes. Your user enters its API key."
    settings, shown, form = AgentSettings, AgentShown, AgentForm
    labels = {
        "create": _("Add a built-in agent"),
        "upsert": _("Add or change a built-in agent"),
        "update": _("Change a built-in agent"),
        "delete": _("Delete a built-in agent"),
    }
    deleted_with_it = _("Its key and prompts are deleted too, and what it has proposed can no longer be carried out.")

    def visible(self, caller: Caller) -> QuerySet[BuiltInAgent]:
        return super().visible(caller).select_related("agent").prefetch_related("inboxes")

    def status(self, caller: Caller, row: BuiltInAgent, *, in_full: bool) -> Values:
        status = {"prompt_version": row.prompt_version, "has_key": bool(row.sealed_key)}
        revoked = {"problem": gettext_noop("Its access was revoked.")} if row.agent.revoked_at else {}
        return status | revoked | {"prompt": row.prompt if in_full else None, "paused": row.agent.paused or None}

    def clean(self, caller: Caller, row: BuiltInAgent | None, values: Values) -> Values:
        prompt = plain_breaks(values["prompt"]).strip()
        starter = STARTERS.get(prompt.lower().replace(" ", "_"))
        if not prompt or not values["model"].strip():
            raise Refusal("invalid_arguments", gettext("An agent needs a prompt and a model."))
        cleaned: Values = {
            "prompt": str(starter.prompt) if starter else prompt,
            "model": values["model"].strip(),
            "base_url": _base_url(row, values["provider"], values["base_url"].strip()),
            "scopes": _scopes(values["scopes"] or (starter.scopes if starter else [])),
            "account_ids": _account_ids(caller, row, values["account_ids"]),
            "inbox_ids": sorted(set(values["inbox_ids"])),
        }
        require_may_start(caller, [row.agent] if row else [])
        require_as_wide(caller, values["name"], cleaned["scopes"], cleaned["account_ids"] or None)
        _check_inboxes(caller, cleaned["inbox_ids"], cleaned["account_ids"])
        return cleaned

    def check_deletion(self, caller: Caller, row: BuiltInAgent) -> None:
        require_may_start(caller, [row.agent])

    def notice(self, values: Values, before: Values) -> str:
        text = gettext("Each email of its inboxes, and whatever else it reads, is sent to %(host)s.")
        dropped = gettext("A stored key is not carried over.") if before and _moves(values, before) else ""
        return f"{text % {'host': host_of(values['base_url'])}} {dropped}"

    def secret_field(self, values: Values, before: Values) -> forms.Field:
        keeps = _("Empty: the stored key stays, unless the address changes.")
        return forms.CharField(
            label=gettext("API key for %(host)s") % {"host": host_of(values["base_url"])} if values else _("API key"),
            required=False,
            max_length=4000,
            validators=[RegexValidator(r"^[!-~]+\Z", _("A key has no spaces or special letters."))],
            widget=forms.PasswordInput({"autocomplete": "new-password"}),
            help_text=keeps
            if before
            else _("Empty if the server needs none. It is stored encrypted; no agent sees it."),
        )

    def store(self, caller: Caller, row: BuiltInAgent, values: Values, before: Values, secret: str) -> None:
        own = dict(values)
        inbox_ids = own.pop("inbox_ids")
        access = {"name": own["name"], "scopes": own.pop("scopes"), "account_ids": own.pop("account_ids") or None}
        whose = {"person": caller.person, "organization": caller.organization, "membership": caller.membership}
        new = access | whose | {"kind": Agent.Kind.BUILT_IN}
        row.agent, _created = Agent.objects.update_or_create(id=row.id, defaults=access, create_defaults=new)
        if secret or _moves(values, before):
            row.sealed_key = secret and seal(secret)
        reworded = values["prompt"] != before.get("prompt")
        row.prompt_version += reworded
        super().store(caller, row, own, before, secret)
        row.inboxes.set(inbox_ids)
        if reworded:
            row.prompts.create(version=row.prompt_version, text=row.prompt)

    @transaction.atomic
    def delete(self, caller: Caller, row: BuiltInAgent) -> None:
        runs.stop(Run.objects.filter(agent=row.agent), Refusal("not_found", gettext_noop("The agent was deleted.")))
        super().delete(caller, row)
        revoke_agent(caller, row.agent)


AGENTS = Agents()


def _moves(values: Values, before: Values) -> bool:
    return any(values[name] != before.get(name) for name in ("base_url", "provider"))


def _base_url(row: BuiltInAgent | None, provider: str, typed: str) -> str:
    """People paste the bare host, or the whole address of a request."""
    if not typed or typed in DEFAULT_URLS.values():
        return DEFAULT_URLS[provider]
    if row and (row.provider, row.base_url) == (provider, typed):
        return typed
    url = httpx2.URL(read_url(typed, EXAMPLE))
    if url.query:
        raise Refusal("invalid_arguments", gettext("The model's address cannot have a query. Enter a key as the key."))
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
    return str(url.copy_with(path=path.removesuffix("/v1") if provider == "anthropic" else path or "/v1")).rstrip("/")


def _scopes(typed: list[str]) -> list[str]:
    """It always reads mail, since it is handed some."""
    scopes = check_scopes(typed or ["mail"])
    if refused := [scope for scope in scopes if scope not in GRANTABLE]:
        message = gettext("A built-in agent only reads and proposes, so it cannot have %(scope)s.") % {
            "scope": refused[0]
        }
        raise Refusal("invalid_arguments", message, f"Use {', '.join(GRANTABLE)}.")
    return scopes if "mail" in expand(scopes) else ["mail", *scopes]


def _account_ids(caller: Caller, row: BuiltInAgent | None, wanted: list[str]) -> list[str]:
    usable = {str(account.id) for account in caller.accounts}
    if not set(wanted) <= usable | set(row.account_ids if row else ()):
        raise Refusal("not_found", gettext("There is no such account."), "list_available_actions gives yours.")
    return sorted(set(wanted) or (caller.agent and caller.agent.account_ids) or ())


def _check_inboxes(caller: Caller, inbox_ids: list[str], account_ids: list[str]) -> None:
    inboxes: list[Inbox] = list(readable_inboxes(caller).filter(id__in=inbox_ids))
    if len(inboxes) < len(inbox_ids):
        raise Refusal("not_found", gettext("There is no such inbox."), "inboxes_list gives the current ids.")
    for inbox in inboxes:
        if account_ids and inbox.account_id and str(inbox.account_id) not in account_ids:
            message = gettext("The inbox %(name)s watches an account that this agent may not use.") % {"name": inbox}
            raise Refusal("invalid_arguments", message)

"""An agent's changes to connectors. Each waits for a person, who enters any secret."""

from typing import Any, TypeVar

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from ironbrain.accounts.access import Caller
from ironbrain.accounts.models import Permission
from ironbrain.accounts.sharing import remove_account
from ironbrain.catalog.errors import Refusal
from ironbrain.network.addresses import LONGEST_URL, host_of, read_address
from outbox.attempts import Attempt, Outcome, failed, succeeded
from outbox.fields import as_field_error
from outbox.kinds import ActionArguments, ActionKind, Proposal
from outbox.models import Action
from outbox.proposals import action_kind

from .. import connecting
from ..access import NamesConnector, access_own_connector, load_connector
from ..connecting import Token, read_header, read_name
from ..forms import SettingsForm, token_field
from ..models import KIND, Connector
from ..offers import offered_tools

ArgumentsT = TypeVar("ArgumentsT", bound=ActionArguments)
SCOPE = "connectors:manage"
HEADER = "Name of the header for the token, if it is no bearer token"


class AddArguments(ActionArguments):
    name: str = Field(max_length=200)
    url: str = Field(max_length=LONGEST_URL, description="Its Streamable HTTP address")
    header: str = Field("", description=HEADER)
    account_id: SkipJsonSchema[None] = None


class RemoveArguments(ActionArguments, NamesConnector):
    connector_id: str = Field(min_length=1, max_length=200, description="Its id or name")


class UpdateArguments(RemoveArguments):
    name: str = Field("", max_length=200)
    url: str = Field("", max_length=LONGEST_URL)
    header: str = Field("", description=HEADER)
    ask_for_token: bool = False


class Before(BaseModel):
    name: str
    place: str
    destination: str

    @classmethod
    def of(cls, connector: Connector) -> "Before":
        return cls(name=connector.name, place=connector.place, destination=connector.destination)


class Change(BaseModel):
    before: Before | None = None
    name: str = ""
    url: str = ""
    """Empty: it stays."""
    header: str = ""
    asks_for_token: bool = False

    @property
    def host(self) -> str:
        return self.url and host_of(self.url)

    @property
    def changes_login(self) -> bool:
        return bool(self.url or self.header or self.asks_for_token)


class ConnectorChange(ActionKind[ArgumentsT, Change]):
    icon = "plug"
    content = Change
    preview_template = "connectors/change.html"
    scope = SCOPE
    permission = Permission.CONNECT
    always_asks = runs_despite_problem = True

    @property
    def tool_name(self) -> str:
        return self.name

    def secret_form(self, action: Action, content: Change, data: Any = None) -> forms.Form | None:
        return TokenForm(content, data) if content.changes_login else None

    def editable(self, content: Change) -> dict[str, Any]:
        """Of a URL only the host: the person may have put a key in it."""
        return {"name": content.name, "host": content.host, "header": content.header}

    def execute(self, attempt: Attempt[Change]) -> Outcome:
        assert attempt.action.agent
        try:
            return succeeded(self.apply(Caller.of(attempt.action.agent), attempt))
        except Refusal as refusal:
            # Not tried again: the likely cause is a wrong address or token, and the person is looking.
            return failed(refusal)

    def apply(self, caller: Caller, attempt: Attempt[Change]) -> dict[str, Any]:
        raise NotImplementedError


@action_kind
class AddConnector(ConnectorChange[AddArguments]):
    name = "add_connector"
    label = _("Add a connector")
    route = "POST connectors/add"
    description = (
        "Propose connecting a remote MCP server. Your user enters any token or signs in; never ask them for it."
    )
    arguments = AddArguments

    def prepare(self, caller: Caller, arguments: AddArguments) -> Proposal[Change]:
        return _addition(arguments.name, arguments.url, arguments.header)

    def form(self, action: Action, content: Change, data: Any = None, files: Any = None) -> forms.Form:
        return _edit_form(content, data)

    def edit(self, caller: Caller, action: Action, content: Change, form: forms.Form) -> Proposal[Change]:
        return _addition(**form.cleaned_data)

    def apply(self, caller: Caller, attempt: Attempt[Change]) -> dict[str, Any]:
        # The connector takes the action's id, so that a second attempt finds what the first one added.
        change, connector_id = attempt.content, attempt.action.id
        connector = Connector.objects.filter(pk=connector_id).first() or connecting.add_remote(
            caller, name=change.name, url=change.url, token=_token(attempt), connector_id=connector_id
        )
        return _described(connector)


@action_kind
class UpdateConnector(ConnectorChange[UpdateArguments]):
    name = "update_connector"
    label = _("Change a connector")
    account_kind = KIND
    route = "POST connectors/{connectorId}/update"
    description = "Propose a new name, url or token for a connector. A new url drops its login and what was allowed."
    arguments = UpdateArguments
    destroys = True

    def prepare(self, caller: Caller, arguments: UpdateArguments) -> Proposal[Change]:
        connector = access_own_connector(caller, arguments.wanted)
        return _update(connector, arguments.ask_for_token, arguments.name, arguments.url, arguments.header)

    def form(self, action: Action, content: Change, data: Any = None, files: Any = None) -> forms.Form:
        form = _edit_form(content, data)
        form.fields["url"].required, form.fields["url"].help_text = False, _("Empty: it stays as it is.")
        return form

    def edit(self, caller: Caller, action: Action, content: Change, form: forms.Form) -> Proposal[Change]:
        return _update(load_connector(action.account_id), content.asks_for_token, **form.cleaned_data)

    def apply(self, caller: Caller, attempt: Attempt[Change]) -> dict[str, Any]:
        connector, change = _as_reviewed(attempt), attempt.content
        if not (change.url or attempt.secret) and change.changes_login:
            raise Refusal("invalid_arguments", _("No token was entered. Only a signed-in person can enter one."))
        token = _token(attempt) if change.changes_login else None
        connecting.update(caller, connector, name=change.name, url=change.url, token=token)
        return _described(connector)


@action_kind
class RemoveConnector(ConnectorChange[RemoveArguments]):
    name = "remove_connector"
    label = _("Remove a connector")
    icon = "trash"
    account_kind = KIND
    route = "POST connectors/{connectorId}/remove"
    description = "Propose removing a connector, with its login and its waiting calls."
    arguments = RemoveArguments
    destroys = True

    def prepare(self, caller: Caller, arguments: RemoveArguments) -> Proposal[Change]:
        connector = access_own_connector(caller, arguments.wanted)
        change = Change(before=Before.of(connector))
        return Proposal(account=connector, content=change, title=connector.name, summary=connector.place)

    def apply(self, caller: Caller, attempt: Attempt[Change]) -> dict[str, Any]:
        remove_account(caller, _as_reviewed(attempt))
        return {"connectorId": str(attempt.action.account_id)}


class TokenForm(forms.Form):
    def __init__(self, change: Change, data: Any = None) -> None:
        super().__init__(data)
        self.header = change.header
        self.fields["secret"] = field = token_field()
        if change.header or change.asks_for_token:
            field.required, field.help_text = True, _("It is stored encrypted, and no agent sees it.")
        field.label = gettext("Token for %(host)s") % {"host": change.host or (change.before and change.before.place)}

    def clean_secret(self) -> str:
        with as_field_error():
            Token.read(self.cleaned_data["secret"], self.header)
        return str(self.cleaned_data["secret"])


def _edit_form(change: Change, data: Any) -> forms.Form:
    form = SettingsForm(data, initial=change.model_dump())
    del form.fields["secret"]
    return form


def _addition(name: str, url: str, header: str) -> Proposal[Change]:
    change = Change(name=read_name(name), url=read_address(url), header=read_header(header))
    return Proposal(account=None, content=change, title=change.name, summary=change.host)


def _update(connector: Connector, asks_for_token: bool, name: str, url: str, header: str) -> Proposal[Change]:
    change = Change(
        before=Before.of(connector),
        name=read_name(name or connector.name),
        url=url and read_address(url),
        header=read_header(header),
        asks_for_token=asks_for_token,
    )
    if connector.local_name and change.changes_login:
        raise Refusal("invalid_arguments", gettext("Only the operator can change what a local connector runs."))
    if change.name == connector.name and not change.changes_login:
        raise Refusal("invalid_arguments", gettext("That would change nothing."), _("Pass name, url or askForToken."))
    return Proposal(account=connector, content=change, title=connector.name, summary=change.host or connector.place)


def _as_reviewed(attempt: Attempt[Change]) -> Connector:
    """A token that was typed for one address must not go to another."""
    connector, before = load_connector(attempt.account.id), attempt.content.before
    if before is None or before.destination != connector.destination:
        raise Refusal("conflict", "The connector's address has changed since this was proposed.")
    return connector


def _token(attempt: Attempt[Change]) -> Token:
    return Token.read(attempt.secret, attempt.content.header)


def _described(connector: Connector) -> dict[str, Any]:
    described = {"connectorId": str(connector.id), "toolCount": offered_tools().filter(connector=connector).count()}
    return described | ({"signInUrl": connector.page_url} if connector.problem else {})

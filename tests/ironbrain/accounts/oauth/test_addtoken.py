import pytest
from django.core.management import CommandError, call_command

from ironbrain.accounts.models import Agent
from ironbrain.accounts.scopes import DEFAULT_SCOPES
from tests.ironbrain.accounts.oauth.flow import call, call_rest


@pytest.mark.parametrize(
    ("options", "scopes", "statuses"),
    [
        ([], DEFAULT_SCOPES, (200, 200)),
        (["--scope=Calendar, mail", "--scope=iserv", "--audience=MCP"], ["mail", "calendar", "iserv"], (200, 401)),
        (["--audience=api"], DEFAULT_SCOPES, (401, 200)),
    ],
)
def test_it_prints_only_a_working_token(owner, capsys, options, scopes, statuses):
    call_command("addtoken", owner.person.email.upper(), "--name=Script", *options)

    (token,) = capsys.readouterr().out.splitlines()
    assert (call(token).status_code, call_rest(token).status_code) == statuses
    assert Agent.objects.get(name="Script").scopes == scopes


@pytest.mark.parametrize(
    ("option", "message"),
    [("--scope=mial", "Unknown scope: mial"), ("--days=0", "between 1 and"), ("--name=", "needs a name")],
)
def test_it_names_what_is_wrong(owner, option, message):
    with pytest.raises(CommandError, match=message):
        call_command("addtoken", owner.person.email, "--name=Script", option)

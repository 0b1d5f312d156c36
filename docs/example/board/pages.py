from uuid import UUID

from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.debug import sensitive_post_parameters

from ironbrain.accounts.access import Caller, access_own_account
from ironbrain.accounts.decorators import member_page, refusal_shown
from ironbrain.accounts.models import Permission
from ironbrain.accounts.pages.connecting import connected
from ironbrain.events.log import record
from ironbrain.network.addresses import host_of, read_address

from . import client
from .models import KIND, Board


class TokenForm(forms.Form):
    token = forms.RegexField(r"^[!-~]+$", label=_("Token"), strip=True, widget=forms.PasswordInput)


class ConnectForm(TokenForm):
    url = forms.CharField(label=_("Address"))
    field_order = ["url"]


@sensitive_post_parameters()
@member_page
def connect(request: HttpRequest, caller: Caller) -> HttpResponse:
    caller.require(Permission.CONNECT)
    form = ConnectForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            url = read_address(form.cleaned_data["url"], example="https://board.example.org/notes")
            board = Board(kind=KIND, owner=caller.person, organization=caller.organization, name=host_of(url), url=url)
            _test_and_save(caller, board, form.cleaned_data["token"], "account.connected")
            return connected(request, board)
    return render(request, "board/connect.html", {"form": form})


@sensitive_post_parameters()
@member_page
def account(request: HttpRequest, caller: Caller, account_id: UUID) -> HttpResponse:
    board, form = access_own_account(caller, Board, account_id), TokenForm(request.POST or None)
    if form.is_valid():
        with refusal_shown(form):
            _test_and_save(caller, board, form.cleaned_data["token"], "account.login_changed")
            return connected(request, board)
        board.refresh_from_db()
    return render(request, "board/account.html", {"account": board, "form": form})


def _test_and_save(caller: Caller, board: Board, token: str, event: str) -> None:
    board.secret, board.problem = token, ""
    client.notes_on(board)
    with transaction.atomic():
        board.save()
        record(event, by=caller, subject=board.id, kind=KIND)

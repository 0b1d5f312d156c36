from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from ironbrain.accounts.access import Caller, access_account, specific
from ironbrain.accounts.models import ConnectedAccount
from ironbrain.catalog.cursors import cut_page, read_cursor
from ironbrain.catalog.registry import operation
from ironbrain.catalog.schemas import Page, Paged, ReadArguments, Untrusted
from outbox.attempts import Attempt, Outcome, succeeded
from outbox.fields import LinesField
from outbox.kinds import ActionArguments, ActionKind, Proposal
from outbox.models import Action
from outbox.proposals import action_kind

from . import client
from .models import KIND, Board

LONGEST_NOTE = 500


class ListArguments(ReadArguments, Paged):
    pass


class Notes(Untrusted, Page[client.Note]):
    pass


@operation("GET board/notes", scope=KIND, account_kind=KIND)
def list_notes(caller: Caller, arguments: ListArguments) -> Notes:
    """The notes on a notice board, oldest first."""
    board = specific(access_account(caller, KIND, arguments.account_id), Board)
    after = read_cursor(arguments.cursor, "notes") if arguments.cursor else 0
    notes = [note for note in client.notes_on(board) if note.id > after]
    items, cursor = cut_page(notes, arguments.limit, "notes", lambda index: notes[index].id)
    return Notes(items=items, next_cursor=cursor)


class PinArguments(ActionArguments):
    text: str = Field(min_length=1, max_length=LONGEST_NOTE)


class NewNote(BaseModel):
    text: str


class NoteForm(forms.Form):
    text = LinesField(label=_("Note"), max_length=LONGEST_NOTE, widget=forms.Textarea({"rows": 4}))


@action_kind
class PinNote(ActionKind[PinArguments, NewNote]):
    name, label, icon = "pin_note", _("Pin a note"), "message"
    route, arguments = "POST board/notes", PinArguments
    description = "Propose a note for a notice board."
    account_kind, scope = KIND, "board:write"
    content, preview_template = NewNote, "board/note.html"
    reaches_others = True

    def prepare(self, caller: Caller, arguments: PinArguments) -> Proposal[NewNote]:
        return _proposal(access_account(caller, KIND, arguments.account_id), arguments.text)

    def form(self, action: Action, content: NewNote, data: Any = None, files: Any = None) -> NoteForm:
        return NoteForm(data, initial=content.model_dump())

    def edit(self, caller: Caller, action: Action, content: NewNote, form: NoteForm) -> Proposal[NewNote]:
        return _proposal(action.account, form.cleaned_data["text"])

    def execute(self, attempt: Attempt[NewNote]) -> Outcome:
        board = specific(attempt.account, Board)
        client.notes_on(board)  # A board that is down shows here, while it is still safe to try again.
        attempt.point_of_no_return()
        return succeeded({"noteId": client.pin(board, attempt.content.text).id})


def _proposal(account: ConnectedAccount | None, text: str) -> Proposal[NewNote]:
    return Proposal(account=account, content=NewNote(text=text), title=text)

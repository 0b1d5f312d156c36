"""Sending and deleting a message, and leaving a room."""

from datetime import datetime
from typing import Any, TypeVar

from django import forms
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel
from pydantic_core import to_json

from ironbrain.accounts.access import Caller, specific
from ironbrain.catalog.errors import Refusal
from outbox.attempts import Attempt, required_account
from outbox.kinds import ActionArguments, ArgumentsT, Proposal
from outbox.models import Action
from outbox.proposals import action_kind
from outbox.text import plain_breaks

from ..models import IServAccount
from ..reads.arguments import EventId, RoomId
from ..reads.messenger import MESSAGE_TYPES, Event, RoomState
from ..wire.answers import Json, shaped
from ..wire.link import Link
from ..wire.matrix import Matrix
from .kind import SchoolKind

# Matrix allows an event 65,536 bytes in all.
LONGEST_BODY = 60_000
MEMBERS_NAMED = 30


class RoomArguments(ActionArguments):
    room_id: RoomId


class SendArguments(RoomArguments):
    body: str


class DeleteArguments(RoomArguments):
    event_id: EventId


class Room(BaseModel):
    id: str
    name: str
    others: list[str]
    """Some of the other members, as a room's name alone can mislead."""
    other_count: int

    @classmethod
    def of(cls, state: RoomState) -> "Room":
        names = sorted(state.name_of(user) or user for user in state.members("join", "invite") if user != state.me)
        return cls(id=state.id, name=state.name[:255], others=names[:MEMBERS_NAMED], other_count=len(names))


class InRoom(BaseModel):
    room: Room


class Message(InRoom):
    body: str


class SentMessage(Message):
    event_id: str
    sender: str
    is_own: bool
    sent_at: datetime


InRoomT = TypeVar("InRoomT", bound=InRoom)


class RoomKind(SchoolKind[ArgumentsT, InRoomT]):
    feature = "messenger"
    target_type = "room"

    def facts(self, content: InRoomT) -> dict[str, Any]:
        return self.target_facts(content.room.id, content.room.name)


def _joined(matrix: Matrix, room_id: str) -> RoomState:
    state = RoomState.fetch(matrix, room_id)
    if state.me not in state.members("join"):
        raise Refusal("not_found", _("This account is not in that room."))
    return state


def _unencrypted(matrix: Matrix, room_id: str) -> RoomState:
    state = _joined(matrix, room_id)
    if state.is_encrypted:
        message = _("The room is end-to-end encrypted, and Ironbrain would send plain text into it.")
        raise Refusal("encrypted_room", message, "Nothing was sent. Your user has to write there in IServ.")
    return state


def _checked_body(body: str) -> str:
    if not body.strip():
        raise Refusal("invalid_arguments", _("The message is empty."))
    if len(to_json(body)) > LONGEST_BODY:
        raise Refusal("too_large", _("A message can have at most %(limit)s bytes.") % {"limit": f"{LONGEST_BODY:,}"})
    return plain_breaks(body).strip()


class MessageForm(forms.Form):
    body = forms.CharField(label=_("Message"), widget=forms.Textarea)


@action_kind
class SendMessage(RoomKind[SendArguments, Message]):
    name = "iserv_messenger_send_message"
    label = _("Send an IServ message")
    icon = "message"
    route = "POST iserv/messenger/send-message"
    description = "Propose a plain text message to an IServ room that is not encrypted."
    arguments, content = SendArguments, Message
    preview_template = "iserv/actions/message.html"
    reaches_others = True

    def look_up(self, link: Link, arguments: SendArguments) -> Message:
        body = _checked_body(arguments.body)
        return Message(room=Room.of(_unencrypted(Matrix(link), arguments.room_id)), body=body)

    def lines(self, content: Message) -> tuple[str, str]:
        return " ".join(content.body.split()), content.room.name

    def form(self, action: Action, content: Message, data: Any = None, files: Any = None) -> MessageForm:
        return MessageForm(data, initial={"body": content.body})

    def edit(self, caller: Caller, action: Action, content: Message, form: MessageForm) -> Proposal[Message]:
        edited = Message(room=content.room, body=_checked_body(form.cleaned_data["body"]))
        return self.proposal(specific(required_account(action), IServAccount), edited)

    def editable(self, content: Message) -> Json:
        return {"body": content.body}

    def carry_out(self, link: Link, attempt: Attempt[Message]) -> Json:
        matrix, room = Matrix(link), attempt.content.room.id
        _unencrypted(matrix, room)
        path = ("rooms", room, "send", "m.room.message", attempt.action.id.hex)
        sent = matrix.write(attempt, "PUT", *path, body={"msgtype": "m.text", "body": attempt.content.body})
        return {"roomId": room, "eventId": shaped(sent.get("event_id"), str)}


@action_kind
class DeleteMessage(RoomKind[DeleteArguments, SentMessage]):
    name = "iserv_messenger_delete_message"
    label = _("Delete an IServ message")
    icon = "trash"
    route = "POST iserv/messenger/delete-message"
    description = "Propose deleting a message in an IServ room, for everyone."
    arguments, content = DeleteArguments, SentMessage
    preview_template = "iserv/actions/delete_message.html"
    destroys = reaches_others = True

    def look_up(self, link: Link, arguments: DeleteArguments) -> SentMessage:
        matrix = Matrix(link)
        state = _joined(matrix, arguments.room_id)
        # Synapse would answer "done" for an unknown id, and would erase a room's settings just as well.
        event = matrix.get(Event, "rooms", state.id, "event", arguments.event_id)
        if event.type not in MESSAGE_TYPES or event.state_key is not None or not event.content:
            raise Refusal("not_found", _("That is not a message, or it is already deleted."))
        return SentMessage(
            room=Room.of(state),
            event_id=arguments.event_id,
            body=event.text("body") if event.type == "m.room.message" else "",
            sender=state.name_of(event.sender) or event.sender,
            is_own=event.sender == state.me,
            sent_at=event.sent_at,
        )

    def lines(self, content: SentMessage) -> tuple[str, str]:
        return " ".join(content.body.split()) or content.sender, content.room.name

    def outgoing(self, content: SentMessage) -> None:
        return None

    def carry_out(self, link: Link, attempt: Attempt[SentMessage]) -> Json:
        room, event = attempt.content.room.id, attempt.content.event_id
        Matrix(link).write(attempt, "PUT", "rooms", room, "redact", event, attempt.action.id.hex, body={})
        return {"roomId": room, "eventId": event}


@action_kind
class LeaveRoom(RoomKind[RoomArguments, InRoom]):
    name = "iserv_messenger_leave_room"
    label = _("Leave an IServ room")
    icon = "sign-out"
    route = "POST iserv/messenger/leave-room"
    description = "Propose leaving an IServ room. Coming back may need an invitation."
    arguments, content = RoomArguments, InRoom
    preview_template = "iserv/actions/leave_room.html"
    destroys = reaches_others = True

    def look_up(self, link: Link, arguments: RoomArguments) -> InRoom:
        return InRoom(room=Room.of(_joined(Matrix(link), arguments.room_id)))

    def lines(self, content: InRoom) -> tuple[str, str]:
        return content.room.name, ", ".join(content.room.others)

    def outgoing(self, content: InRoom) -> None:
        return None

    def carry_out(self, link: Link, attempt: Attempt[InRoom]) -> Json:
        Matrix(link).write(attempt, "POST", "rooms", attempt.content.room.id, "leave", body={})
        return {"roomId": attempt.content.room.id}

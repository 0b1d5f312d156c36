"""Rooms, contacts, messages, members and profiles."""

import json
import secrets
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from ironbrain.catalog.errors import Refusal
from outbox.text import shorten

from ..models import SCHOOL_ZONE
from ..wire.answers import Json, shaped
from ..wire.matrix import Matrix
from . import arguments
from .call import Call, Found

MESSAGE_TYPES = ["m.room.message", "m.room.encrypted"]
LONGEST_TEASER = 200


class Event(BaseModel, defer_build=True):
    type: str
    event_id: str = ""
    sender: str = ""
    origin_server_ts: int = Field(0, ge=0, lt=10**14)
    state_key: str | None = None
    content: Json = {}

    def text(self, name: str) -> str:
        """Anyone in the room writes the content, so it can hold anything."""
        return value if isinstance(value := self.content.get(name), str) else ""

    @property
    def sent_at(self) -> datetime:
        return datetime.fromtimestamp(self.origin_server_ts // 1000, SCHOOL_ZONE)


class JoinedRoom(BaseModel, defer_build=True):
    state: list[Event] = Field([], validation_alias=AliasPath("state", "events"))
    timeline: list[Event] = Field([], validation_alias=AliasPath("timeline", "events"))
    unread: int = Field(0, validation_alias=AliasPath("unread_notifications", "notification_count"))
    member_count: int | None = Field(None, validation_alias=AliasPath("summary", "m.joined_member_count"))


class Sync(BaseModel, defer_build=True):
    next_batch: str
    joined: dict[str, JoinedRoom] = Field({}, validation_alias=AliasPath("rooms", "join"))
    account_data: list[Event] = Field([], validation_alias=AliasPath("account_data", "events"))


class Chunk(BaseModel, defer_build=True):
    chunk: list[Event]
    state: list[Event] = []
    start: str | None = None
    end: str | None = None


class RoomState:
    def __init__(self, room_id: str, events: Iterable[Event], me: str) -> None:
        self.id, self.me = room_id, me
        self.events = {(event.type, event.state_key): event for event in events if event.state_key is not None}

    @classmethod
    def fetch(cls, matrix: Matrix, room_id: str) -> "RoomState":
        return cls(room_id, matrix.get(list[Event], "rooms", room_id, "state"), matrix.user_id)

    @property
    def is_encrypted(self) -> bool:
        return ("m.room.encryption", "") in self.events

    def members(self, *memberships: str) -> list[str]:
        listed = [(user, event) for (kind, user), event in self.events.items() if kind == "m.room.member"]
        return [user for user, event in listed if event.text("membership") in memberships]

    def name_of(self, user_id: str) -> str:
        event = self.events.get(("m.room.member", user_id))
        return event.text("displayname") if event else ""

    @property
    def name(self) -> str:
        named = self.events.get(("m.room.name", ""))
        others = [self.name_of(user) or user for user in self.members("join", "invite") if user != self.me]
        return (named and named.text("name")) or ", ".join(others[:5]) or self.id

    def describe(self, event: Event) -> Json:
        relation = related if isinstance(related := event.content.get("m.relates_to"), dict) else {}
        return {
            "eventId": event.event_id,
            "senderId": event.sender,
            "senderName": self.name_of(event.sender) or None,
            "own": event.sender == self.me,
            "date": event.sent_at.isoformat(),
            "type": event.text("msgtype") or None,
            "body": event.text("body") if event.type == "m.room.message" and event.content else None,
            "encrypted": (event.type == "m.room.encrypted" and bool(event.content)) or None,
            "deleted": not event.content or None,
            "edits": relation.get("event_id") if relation.get("rel_type") == "m.replace" else None,
        }


def _sync(matrix: Matrix) -> tuple[Sync, dict[str, RoomState], dict[str, list[str]]]:
    """With the state of each room, and the rooms of each direct contact."""
    room = {"timeline": {"limit": 5}, "state": {"lazy_load_members": True}, "ephemeral": {"types": []}}
    # Synapse answers an equal first sync from a cache for two minutes, so no two filters are equal.
    wanted = {"room": room, "presence": {"types": [], "not_types": [secrets.token_hex(8)]}}
    sync = matrix.get(Sync, "sync", timeout=0, set_presence="offline", filter=json.dumps(wanted))
    states = {key: RoomState(key, room.state + room.timeline, matrix.user_id) for key, room in sync.joined.items()}
    direct = next((event.content for event in sync.account_data if event.type == "m.direct"), {})
    return sync, states, shaped(direct, dict[str, list[str]])


def read_rooms(call: Call[Any]) -> Found:
    sync, states, direct = _sync(Matrix(call.link))
    direct_rooms, items = {room for rooms in direct.values() for room in rooms}, []
    for key, room in sorted(sync.joined.items(), key=lambda pair: -_last_activity(pair[1])):
        state = states[key]
        last = next((state.describe(each) for each in reversed(room.timeline) if each.type in MESSAGE_TYPES), None)
        if last and last["body"]:
            last["body"] = shorten(last["body"], LONGEST_TEASER)
        facts = {"direct": key in direct_rooms, "encrypted": state.is_encrypted, "memberCount": room.member_count}
        items.append({"roomId": key, "name": state.name, "unread": room.unread, **facts, "lastMessage": last})
    return Found(items=items)


def _last_activity(room: JoinedRoom) -> int:
    return max((event.origin_server_ts for event in room.timeline), default=0)


def read_contacts(call: Call[Any]) -> Found:
    matrix = Matrix(call.link)
    _whole, states, direct = _sync(matrix)
    items: list[Json] = []
    for user, rooms in direct.items():
        joined = [room for room in rooms if room in states]
        name = next(filter(None, (states[room].name_of(user) for room in joined)), None) or _profile_name(matrix, user)
        items.append({"userId": user, "name": name, "roomIds": joined})
    return Found(items=sorted(items, key=lambda contact: str(contact["name"]).casefold()))


def _profile_name(matrix: Matrix, user_id: str) -> Any:
    try:
        return matrix.get(Json, "profile", user_id).get("displayname")
    except Refusal as refusal:
        if refusal.code != "not_found":
            raise
        return None


def read_messages(call: Call[arguments.History]) -> Found:
    matrix, room, limit = Matrix(call.link), call.arguments.room_id, call.arguments.limit
    params = {"dir": "b", "limit": limit, "filter": json.dumps({"lazy_load_members": True, "types": MESSAGE_TYPES})}
    history = matrix.get(Chunk, "rooms", room, "messages", **params, **({"from": call.part} if call.part else {}))
    state = RoomState(room, history.state, matrix.user_id)
    items = [state.describe(event) for event in history.chunk if event.type in MESSAGE_TYPES]
    return Found({"roomId": room}, items, here=history.start, onward=history.end)


def read_members(call: Call[arguments.Room]) -> Found:
    members = Matrix(call.link).get(Chunk, "rooms", call.arguments.room_id, "members", not_membership="leave").chunk
    items: list[Json] = [
        {"userId": each.state_key, "name": each.text("displayname") or None, "membership": each.text("membership")}
        for each in sorted(members, key=lambda each: (each.text("displayname").casefold(), each.state_key))
    ]
    return Found({"roomId": call.arguments.room_id}, items)


def read_profile(call: Call[arguments.Profile]) -> Found:
    profile = Matrix(call.link).get(Json, "profile", call.arguments.user_id)
    return Found(
        {"userId": call.arguments.user_id, "name": profile.get("displayname"), "avatarUrl": profile.get("avatar_url")}
    )

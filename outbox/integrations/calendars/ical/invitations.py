"""Answering a meeting request (RFC 5546 3.2.2, 3.2.3)."""

from copy import deepcopy
from datetime import UTC, datetime

from .blocks import Block, Property
from .events import Event, Participant
from .series import Series, key_of
from .values import spell
from .writing import completed, participant_property

ECHOED = ("UID", "RECURRENCE-ID", "SEQUENCE", "DTSTART", "DTEND", "DURATION", "SUMMARY", "ORGANIZER")


def reply_to(request: Series, me: Participant, comment: str) -> Block:
    reply = Block("VCALENDAR", children=deepcopy(request.calendar.named("VTIMEZONE")))
    for event in request.events:
        answer = Block("VEVENT", {name: lines[:1] for name, lines in event.block.lines.items() if name in ECHOED})
        answer.put("DTSTAMP", spell(datetime.now(UTC)))
        answer.put("ATTENDEE", participant_property(me, {"PARTSTAT": me.response.upper()}))
        answer.put_text("COMMENT", comment)
        reply.children.append(answer)
    completed(reply).put("METHOD", "REPLY")
    return reply


def is_outdated(request: Series, own: Series) -> bool:
    kept = _by_slot(own, own)
    return any(key in kept and kept[key].sequence > event.sequence for key, event in _by_slot(request, own).items())


def answered_copy(request: Series, own: Series | None, me: Participant) -> Block:
    """The attendee's copy, brought up to the request and with the answer in it."""
    calendar = own.calendar if own else Block("VCALENDAR")
    kept = _by_slot(own, own) if own else {}
    defined = {zone.text("TZID") for zone in calendar.named("VTIMEZONE")}
    calendar.children[:0] = [zone for zone in request.calendar.named("VTIMEZONE") if zone.text("TZID") not in defined]
    for key, event in _by_slot(request, own or request).items():
        old = kept.get(key)
        block = old.block if old and old.sequence == event.sequence else _taken_over(event.block, old)
        calendar.children = [child for child in calendar.children if not (old and child is old.block)] + [block]
        _put_answer(block, me)
    return completed(calendar)


def _by_slot(series: Series, terms: Series) -> dict[str, Event]:
    return {key_of(terms.slot_of(event)) if event.recurrence_id else "": event for event in series.events}


def _taken_over(requested: Block, old: Event | None) -> Block:
    # The sender's alarms could mail anyone; the person's own stay.
    block = Block("VEVENT", deepcopy(requested.lines), old.block.named("VALARM") if old else [])
    if organizer := block.first("ORGANIZER"):
        # RFC 6638 7.1: the reply goes by mail, so the server need not send a second one.
        organizer.params["SCHEDULE-AGENT"] = "CLIENT"
        block.put("ORGANIZER", organizer)
    return block


def _put_answer(event: Block, me: Participant) -> None:
    lines = event.lines.pop("ATTENDEE", [])
    mine = [line for line in lines if Participant.of(Property.of(line)).address == me.address]
    attendee = Property.of(mine[0]) if mine else participant_property(me, {})
    attendee.params["PARTSTAT"] = me.response.upper()
    attendee.params.pop("RSVP", None)
    event.lines["ATTENDEE"] = [line for line in lines if line not in mine]
    event.add("ATTENDEE", attendee)

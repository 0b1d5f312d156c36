"""Lessons and their substitutions, from each variant's records into one form."""

from datetime import date, datetime, timedelta
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, ConfigDict, Field

from ironbrain.catalog.schemas import Schema

from ..markup import unrecognized
from ..wire.answers import Json

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
CANCELLED_CODE = "0"
CANCELLED_TYPES = ("canceled", "cancelled", "class-absence")


def _text(value: Any) -> Any:
    """IServ writes "nothing" as null, as an empty string or as dashes, and several classes as a list."""
    value = ", ".join(map(str, value)) if isinstance(value, list) else value
    return "" if value is None or not str(value).strip("-–— ") else value


def _day(value: Any) -> Any:
    return datetime.strptime(value, "%d.%m.%Y").date() if isinstance(value, str) and "." in value else value or None  # noqa: DTZ007


Text = Annotated[str, BeforeValidator(_text)]
Day = Annotated[date | None, BeforeValidator(_day)]


class Record(Schema):
    model_config = ConfigDict(coerce_numbers_to_str=True)


def _lesson(day: date, period: int | None, planned: Json, actual: Json, status: str, **more: Any) -> Json:
    """`actual` has only what differs or is known; `original` then names what it replaces."""
    now = planned | {name: value for name, value in actual.items() if value}
    original = {name: value for name, value in planned.items() if value and value != now[name]}
    facts = {name: value for name, value in (now | more | {"original": original}).items() if value}
    return {"date": day.isoformat(), "weekday": WEEKDAYS[day.weekday()], "period": period, "status": status, **facts}


class Change(Record):
    id: Text = ""
    day: Day = Field(None, alias="date")
    chgdow: int | None = Field(None, ge=1, le=7)
    period: int | None = Field(None, ge=0, le=99)
    period_start: int | None = Field(None, ge=0, le=99)
    period_end: int | None = Field(None, ge=0, le=99)
    orig_subject: Text = ""
    orig_teacher: Text = ""
    orig_room: Text = ""
    orig_class: Text = ""
    substitution_subject: Text = ""
    substitution_teacher: Text = ""
    substitution_room: Text = ""
    substitution_class: Text = ""
    text: Text = ""
    change_types: list[str] | None = None

    @property
    def planned(self) -> Json:
        return {"subject": self.orig_subject, "teacher": self.orig_teacher, "room": self.orig_room}

    @property
    def actual(self) -> Json:
        return {
            "subject": self.substitution_subject,
            "teacher": self.substitution_teacher,
            "room": self.substitution_room,
        }

    @property
    def periods(self) -> list[int | None]:
        first = self.period if self.period_start is None else self.period_start
        return [None] if first is None else list(range(first, max(self.period_end or 0, first) + 1))

    @property
    def status(self) -> str:
        is_planned = any(self.planned.values())
        if CANCELLED_CODE in (self.change_types or ()) or (is_planned and not any(self.actual.values())):
            return "cancelled"
        return "changed" if is_planned else "extra"

    def date_in(self, monday: date) -> date:
        if self.day is None and self.chgdow is None:
            raise unrecognized()
        return self.day or monday + timedelta(days=(self.chgdow or 1) - 1)

    def concerns(self, lesson: "Lesson") -> bool:
        """Parallel courses share a period. The lesson may already show the substitute's values."""
        classes = set(self.orig_class.split(", ")) - {""}
        return (
            any(self.planned.values())
            and (not classes or not lesson.form or not classes.isdisjoint(lesson.form.split(", ")))
            and all(
                not self.planned[name] or value in ("", self.planned[name], self.actual[name])
                for name, value in lesson.planned.items()
                if name != "room" or not (self.orig_subject and self.orig_teacher and lesson.teacher)
            )
        )


class Lesson(Record):
    dow: int = Field(ge=1, le=7)
    period: int
    day: Day = Field(None, alias="date")
    form: Text = Field("", alias="class")
    subject: Text
    teacher: Text = ""
    room: Text = ""
    change: Annotated[Change | None, BeforeValidator(lambda value: value or None)] = None

    @property
    def planned(self) -> Json:
        return {"subject": self.subject, "teacher": self.teacher, "room": self.room}

    def on(self, day: date, change: Change | None) -> Json:
        more = {"class": self.form}
        if change is None:
            return _lesson(day, self.period, self.planned, {}, "regular", **more)
        planned = self.planned | {name: value for name, value in change.planned.items() if value}
        # A change inside its lesson names no original values.
        status = "changed" if change.status == "extra" and not (change.day or change.chgdow) else change.status
        return _lesson(day, self.period, planned, change.actual, status, note=change.text, **more)


class ClassicWeek(Record):
    timetable: list[Lesson] = Field(validation_alias=AliasPath("data", "timetable"))
    changes: list[Change] | None = Field(None, validation_alias=AliasPath("data", "changes"))
    orphans: list[Change] | None = Field(None, validation_alias=AliasPath("data", "orphan-changes"))
    plain_changes: list[Change] | None = Field(None, validation_alias="plain-changes")
    plain_timetable: list[Lesson] | None = Field(None, validation_alias="plain-timetable")
    updated: str | None = Field(None, validation_alias=AliasPath("meta", "last-updated"))

    @property
    def facts(self) -> Json:
        hint = "IServ lists no lessons for this week, which may be a holiday. These are the regular ones."
        return {"updated": self.updated, "hint": hint if self.plain_timetable and not self.timetable else None}

    def lessons(self, monday: date) -> list[Json]:
        slots, used, lessons = self._changes_by_slot(monday), set(), []
        for lesson in self.timetable or self.plain_timetable or ():
            day = lesson.day or monday + timedelta(days=lesson.dow - 1)
            here = slots.get((day, lesson.period), [])
            nested = lesson.change
            own = [each for each in here if each.concerns(lesson) or (nested and nested.id and nested.id == each.id)]
            used |= {(id(change), lesson.period) for change in own[:1]}
            lessons.append(lesson.on(day, own[0] if own and not _cancels(nested) else nested))
        for (day, period), changes in slots.items():
            for change in (each for each in changes if (id(each), period) not in used):
                more = {"class": change.substitution_class or change.orig_class, "note": change.text}
                lessons.append(_lesson(day, period, change.planned, change.actual, change.status, **more))
        return lessons

    def _changes_by_slot(self, monday: date) -> dict[tuple[date, int | None], list[Change]]:
        """The same change can stand in more than one list."""
        slots: dict[tuple[date, int | None], list[Change]] = {}
        for change in [*(self.changes or ()), *(self.orphans or ()), *(self.plain_changes or ())]:
            for period in change.periods:
                slot = slots.setdefault((change.date_in(monday), period), [])
                if all(change != other and not (change.id and change.id == other.id) for other in slot):
                    slot.append(change)
        return slots


def _cancels(change: Change | None) -> bool:
    return change is not None and change.status == "cancelled"


class Teacher(Record):
    displayname: Text = ""
    forename: Text = ""
    surname: Text = ""

    def __str__(self) -> str:
        return f"{self.forename} {self.surname}".strip() or self.displayname


class AppCourse(Record):
    subject: Text = Field("", validation_alias=AliasPath("courseSubject", "subject", "name"))
    form: Text = Field("", validation_alias=AliasPath("courseSubject", "course", "name"))
    teachers: list[Teacher] | None = Field(None, validation_alias=AliasPath("courseSubject", "teachers"))
    room: Text = Field("", validation_alias=AliasPath("room", "name"))

    @property
    def facts(self) -> Json:
        return {"subject": self.subject, "teacher": ", ".join(map(str, self.teachers or ())), "room": self.room}


class AppEntry(AppCourse):
    weekday: int = Field(ge=0, le=6)
    period: int | None = Field(validation_alias=AliasPath("timeTableSlot", "number"))
    start: Text = Field("", validation_alias=AliasPath("timeTableSlot", "startTime"))
    end: Text = Field("", validation_alias=AliasPath("timeTableSlot", "endTime"))
    substitution: Json | None = None
    substitution_type: Text = ""
    original_time_table_entry: AppCourse | None = None

    def lesson(self, monday: date) -> Json:
        is_changed = self.substitution or self.substitution_type or self.original_time_table_entry
        status = "cancelled" if self.substitution_type in CANCELLED_TYPES else "changed" if is_changed else "regular"
        planned, day = self.original_time_table_entry or self, monday + timedelta(days=self.weekday)
        more = {"class": self.form or planned.form, "start": self.start, "end": self.end}
        return _lesson(day, self.period, planned.facts, self.facts, status, substitution=self.substitution, **more)

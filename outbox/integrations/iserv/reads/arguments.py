"""What agents pass to a read. A value that goes into a path has a pattern that keeps it inside one segment."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from ironbrain.catalog.schemas import MAX_PAGE_SIZE, AnyCase, ReadArguments


def _matrix_id(sigil: str) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, max_length=255, pattern=rf"^[{sigil}][!-~]+$")


Number = Annotated[int, Field(ge=0, lt=10**15)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]
RoomId = Annotated[str, _matrix_id("!")]
EventId = Annotated[str, _matrix_id("$")]
UserId = Annotated[str, _matrix_id("@")]


class Query(ReadArguments):
    limit: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    cursor: str | None = Field(None, max_length=2000)


class Search(Query):
    search: Words = ""


class ById(Query):
    id: Number


class Topic(ById):
    forum_id: Number


class Exercises(Search):
    status: Annotated[Literal["current", "past", "done"] | None, AnyCase] = None
    tags: list[Words] = Field([], max_length=20)
    sort_by: Words = ""
    sort_direction: Annotated[Literal["asc", "desc"] | None, AnyCase] = None


class News(Search):
    show: Words = Field("", description="A filter of the news page, such as a category")


class Account(Query):
    account: Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9._-]{0,99}$", description="Such as first.last"), AnyCase]


class People(Query):
    query: Annotated[Words, Field(min_length=2)]
    limit: int = Field(10, ge=1, le=50)


class Notifications(Query):
    since: Words = Field("", description="ISO 8601")


class Span(Query):
    start: Words = Field("today", description="First day")
    end: Words = Field("", description="Last day; by default 30 days on")


class EventSearch(Span):
    query: Annotated[Words, Field(min_length=1)]


class Holidays(Query):
    limit: int = Field(12, ge=1, le=MAX_PAGE_SIZE)


class Folder(Query):
    folder: Annotated[str, Field(min_length=1, max_length=1000, description="In IServ's files, such as Files/Physik")]


class Mailbox(Query):
    mailbox: Annotated[Words, Field(min_length=1)] = "INBOX"


class Mails(Mailbox):
    limit: int = Field(20, ge=1, le=MAX_PAGE_SIZE)


class Mail(Mailbox):
    uid: Number


class Today(Query):
    child_id: Number | None = Field(None, description="For a parent: only this child")


class Week(Today):
    date: Words = Field("today", description="Any day of the week")


class Room(Query):
    room_id: RoomId


class History(Room):
    limit: int = Field(20, ge=1, le=100)


class Profile(Query):
    user_id: UserId

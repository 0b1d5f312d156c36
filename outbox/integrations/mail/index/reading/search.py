"""Finds emails in the index, newest first."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, Value
from django.db.models.lookups import GreaterThan

from ironbrain.folding import fold
from outbox.integrations.mail.index import database, fulltext, store
from outbox.integrations.mail.index.models import Email, Folder

ORDER = ("arrived", "uid", "id")
NEWEST_FIRST = tuple(f"-{column}" for column in ORDER)
Position = tuple[int, int, int]


@dataclass(frozen=True, kw_only=True)
class Filters:
    terms: list[str] | None = None  # None: no query. Empty: a query without a word, which nothing matches.
    unread: bool | None = None
    flagged: bool | None = None
    has_attachment: bool | None = None
    awaiting: str | None = None
    by_thread: bool = False
    since: int | None = None
    before: int | None = None
    sender: str = ""
    recipient: str = ""
    subject: str = ""
    everywhere: bool = False
    after: Position | None = None
    limit: int = 20

    @property
    def need_content(self) -> bool:
        """Whether a row has to be filled before we can tell if it matches."""
        asked = self.sender or self.recipient or self.subject or self.awaiting or self.by_thread
        return bool(asked) or self.terms is not None or self.has_attachment is not None


def contains(folded_column: str, text: str) -> Q:
    if database.connection().vendor == "postgresql":  # whose trigram index serves LIKE
        return Q(**{f"{folded_column}__contains": fold(text)})
    # A third quicker than LIKE.
    return Q(GreaterThan(Func(folded_column, Value(fold(text)), function="instr", output_field=IntegerField()), 0))


def find(places: list[Folder], filters: Filters) -> tuple[list[Position], int]:
    """One more email than the limit, if there is one, and the number of all that match."""
    matches = _matching(places, filters)
    page = matches.filter(pending=False) if any(folder.pending for folder in places) else matches
    if filters.by_thread:
        rivals = _matching(places, filters, start_from_folder=False).filter(thread=OuterRef("thread"))
        page = page.filter(~Exists(rivals.filter(_beyond([OuterRef(column) for column in ORDER], "gt"))))
    if filters.after:
        page = page.filter(_beyond(filters.after, "lt"))
    found = list(page.order_by(*NEWEST_FIRST).values_list(*ORDER)[: filters.limit + 1])
    return found, _count(places, filters, matches, found)


def _count(places: list[Folder], filters: Filters, matches: QuerySet[Email], found: list[Position]) -> int:
    if filters.by_thread:
        return matches.filter(thread__isnull=False).values("thread").distinct().count()
    narrowed = filters.need_content or (filters.flagged, filters.since, filters.before) != (None, None, None)
    if not narrowed and not (filters.everywhere and store.has_views(places)):
        total, unread = sum(folder.total for folder in places), sum(folder.unread for folder in places)
        return {None: total, True: unread, False: total - unread}[filters.unread]
    if filters.after or any(folder.pending for folder in places):
        return matches.count()
    # The page has been through the newest rows already, so together the two queries scan each row once.
    return len(found) + (matches.filter(_beyond(found[-1], "lt")).count() if len(found) > filters.limit else 0)


def _matching(places: list[Folder], filters: Filters, start_from_folder: bool = True) -> QuerySet[Email]:
    if filters.terms == []:
        return Email.objects.none()
    ids = [folder.id for folder in places]
    emails: QuerySet[Email]
    if filters.terms or not start_from_folder:
        # Adding nothing keeps the planner from walking the whole folder to spare itself a sort.
        emails = Email.objects.alias(place=F("folder_id") + 0).filter(place__in=ids)
    else:
        emails = Email.objects.filter(folder_id__in=ids)
    if filters.terms and start_from_folder:
        emails = emails.filter(fulltext.emails_with(filters.terms))
    elif filters.terms:
        emails = emails.alias(found=F("message_id") + 0).filter(found__in=fulltext.matching(filters.terms))
    texts = {"from_folded": filters.sender, "to_folded": filters.recipient, "subject_folded": filters.subject}
    emails = emails.filter(*(contains(name, text) for name, text in texts.items() if text))
    known = _given(has_attachment=filters.has_attachment, awaiting=filters.awaiting)
    emails = emails.filter(known, store.SHOWN, _by_flags_and_time(filters))
    return emails.filter(duplicate=False) if filters.everywhere else emails


def _given(**values: object) -> Q:
    return Q(**{name: value for name, value in values.items() if value is not None})


def _by_flags_and_time(filters: Filters) -> Q:
    return _given(
        unread=filters.unread, flagged=filters.flagged, arrived__gte=filters.since, arrived__lt=filters.before
    )


def _beyond(position: Any, side: str) -> Q:
    def past(column: str, value: object, comparison: str = side) -> Q:
        return Q(**{f"{column}__{comparison}": value})

    arrived, uid, pk = position
    later = past("arrived", arrived) | past("uid", uid) | Q(uid=uid) & past("id", pk)
    return past("arrived", arrived, f"{side}e") & later


def unfilled(places: list[Folder], filters: Filters) -> QuerySet[Email]:
    """The pending rows that may turn out to match."""
    waiting = [folder for folder in places if folder.pending]
    return Email.objects.filter(_by_flags_and_time(filters), folder__in=waiting, pending=True, deleted=False)


def unfilled_next(places: list[Folder], filters: Filters) -> QuerySet[Email]:
    rows = unfilled(places, filters).order_by(*NEWEST_FIRST)
    return rows.filter(_beyond(filters.after, "lt")) if filters.after else rows


def may_have_missed(places: list[Folder], filters: Filters, found: list[Position]) -> bool:
    if not any(folder.pending for folder in places):
        return False
    if filters.awaiting:
        return True
    if filters.need_content:
        return unfilled(places, filters).exists()
    rows = unfilled_next(places, filters)
    if len(found) > filters.limit:
        rows = rows.filter(_beyond(found[-1], "gt"))
    return rows.exists() or unfilled([folder for folder in places if folder.is_view], filters).exists()

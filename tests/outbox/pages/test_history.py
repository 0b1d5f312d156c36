import csv
import io
import json
from datetime import UTC, datetime

import pytest

from outbox.models import Action
from tests.ironbrain.accounts.visitors import account_of
from tests.outbox.pages.history import add_history
from tests.outbox.pages.reading import follow, parsed, texts


def found(member, **filters):
    return texts(parsed(member.browser().get("/outbox/history", filters)), "#history strong")


def exported(member, format, **filters):
    response = member.browser().get(f"/outbox/history.{format}", filters)
    assert response["Content-Disposition"].startswith("attachment")
    return response.getvalue().decode("utf-8-sig")


def rows_of(member, **filters):
    return list(csv.DictReader(io.StringIO(exported(member, "csv", **filters), newline="")))


def test_search_ignores_case_accents_and_order(desk, owner, propose):
    propose(subject="Grüße aus KÖLN", body="The offer is 100% firm. " + "More. " * 2000, bcc=["zoe@example.net"])
    edited = propose(subject="Lunch", body="At noon")
    desk.edit(edited, body="At midnight")
    for query in ("köln", "GRUSSE", " koln  grüße ", "zoe@example.NET", "100%", "“offer is”"):
        assert found(owner, q=query) == ["Grüße aus KÖLN"], query
    assert found(owner, q="midnight") == ["Lunch"]
    for query in ("noon", '"is offer"', "k_ln", "' OR 1=1 --"):
        assert found(owner, q=query) == [], query


def test_filters_narrow_it_down(desk, owner, propose, tidy):
    other = owner.agent(name="Other")
    tidy(1, other)
    owner.reject(propose(subject="Unwanted"))
    assert found(owner, status="rejected") == found(owner, kind="send_email") == ["Unwanted"]
    assert found(owner, agent=other.row.id, account=desk.account.id) == ["Newsletter 0"]
    assert found(owner, agent=other.row.id, status="rejected") == found(owner, account=account_of(owner).id) == []


def test_days_are_the_persons_own(owner):
    add_history(owner.agent().row, account_of(owner), 1)
    Action.objects.update(created_at=datetime(2020, 6, 30, 22, 15, tzinfo=UTC))
    assert found(owner, since="2020-07-01", until="2020-07-01") == ["Past 0"]
    assert found(owner, until="2020-06-30") == found(owner, since="2020-07-02") == []
    assert rows_of(owner)[0]["proposedAt"] == "2020-07-01T00:15:00+02:00"


@pytest.mark.parametrize("path", ["/outbox/history", "/outbox/history.csv"])
@pytest.mark.parametrize(
    ("query", "named"),
    [
        ("since=soon", "From"),
        ("until=9999-12-31", "Until"),
        ("since=2020-02-02&until=2020-02-01", "Until"),
        ("status=lost", "Status"),
        ("q=%00", "Search"),
        ("after=1", "Page"),
    ],
)
def test_a_bad_filter_is_named(owner, path, query, named):
    assert texts(parsed(owner.browser().get(f"{path}?{query}")), "[role=alert]")[0].startswith(f"{named}:")


def test_paging_and_export_keep_the_filter(owner, monkeypatch):
    monkeypatch.setattr("outbox.export.BATCH", 7)
    add_history(owner.agent().row, account_of(owner), 60)
    Action.objects.filter(title__regex="[02468]$").update(status="failed")
    browser, wanted = owner.browser(), Action.objects.filter(status="failed").order_by("-created_at", "-id")
    first = parsed(browser.get("/outbox/history?status=failed"))
    second = follow(browser, first, ".more")
    assert texts(first, "#history strong") + texts(second, "#history strong") == [each.title for each in wanted]
    whole = json.loads(browser.get(second.css_first("[href*='.json']").attributes["href"]).getvalue())
    assert [record["id"] for record in whole] == [str(each.id) for each in wanted]


def test_it_tells_who_decided_and_what_was_sent(desk, owner, teammate, propose):
    teammate.given(desk.account, "approver")
    teammate.carry_out(propose(body="=1+1"))
    assert texts(parsed(owner.browser().get("/outbox")), ".decider") == ["by Sam"]
    [record], [row] = json.loads(exported(owner, "json")), rows_of(owner)
    assert (record["decidedBy"], record["content"]["body"]) == (["sam@example.test"], "=1+1")
    assert (row["status"], row["recipients"], row["decidedBy"]) == ("succeeded", "anna@example.org", "sam@example.test")


def test_nobody_finds_or_exports_what_they_cannot_open(desk, teammate, outsider, propose):
    propose()
    teammate.given(desk.account, "user")
    for member in (teammate, outsider):
        assert found(member, q="lunch") == rows_of(member) == json.loads(exported(member, "json")) == []


def test_cells_stay_text(owner):
    add_history(owner.agent().row, account_of(owner), 1)
    for text in (
        "=1+1",
        "+1",
        "-A1",
        "@SUM(1)",
        " =1",
        "\t=1",
        "＝1",
        "007",
        "1-2",
        "3.10.",
        "1E5",
        "TRUE",
        "x;=1",
        "x\n=1",
    ):
        Action.objects.update(title=text)
        assert rows_of(owner)[0]["title"].replace("'", "") == text
        for separator in ",;\t":
            cells = [
                cell for row in csv.reader(io.StringIO(exported(owner, "csv")), delimiter=separator) for cell in row
            ]
            assert not [cell for cell in cells if cell == text or cell.strip().startswith(tuple("=+-@＝"))], text
    for text in ("2 emails", 'Grüße, "Anna"\r\nRobin', "a-b=c"):
        Action.objects.update(title=text)
        assert rows_of(owner)[0]["title"] == text

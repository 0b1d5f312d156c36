"""What the search or a person has found, kept here since another seed would not meet it again."""

import httpx2
import pytest

from outbox.integrations.calendars.ical import blocks, writing
from outbox.integrations.iserv.wire.answers import json_of
from tests.cast import path_of
from tests.outbox.examples import MAIL
from tests.outbox.integrations.calendars.samples import ics, timed


@pytest.mark.parametrize("to", ['["kim\\u0000@example.org"]', '[{"\\u0000": 1}]', [{"\0": 1}]])
def test_a_nul_is_refused_in_keys_and_in_json_sent_as_text(propose, to):
    assert "U+0000" in propose.agent.refused("enqueue_send_email", **MAIL | {"to": to})["message"]


def test_an_empty_optional_id_is_one_not_given(propose):
    assert propose(accountId="", replacesActionId="")["status"] == "pending_freigabe"


@pytest.mark.parametrize("listing", ["list_actions", "events_list"])
@pytest.mark.parametrize(("since", "found"), [("2020-01-01T00:00+01:00", True), ("2199-01-01T00:00-12:00", False)])
def test_any_offset_is_read_even_with_its_plus_unescaped(propose, owner, listing, since, found):
    agent = owner.agent("mail:write", "inbox/events")
    propose(agent)
    assert bool(agent.http.get(f"{path_of(listing)}?since={since}").json()["items"]) is found


@pytest.mark.parametrize("year", ["0001", "9999"])
def test_an_event_at_the_end_of_time_gets_its_zone(year):
    calendar = blocks.parse(ics(timed("Always", f"{year}0101T1000", f"{year}0101T1100")))
    assert writing.completed(calendar).named("VTIMEZONE")


def test_a_nul_from_iserv_is_dropped_and_a_spelled_one_kept():
    response = httpx2.Response(200, json=["a\0b", "\\u0000"], request=httpx2.Request("GET", "https://school.example"))
    assert json_of(response, list[str]) == ["ab", "\\u0000"]

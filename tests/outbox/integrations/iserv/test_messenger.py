"""Against a real Synapse, behind the stand-in."""

import json

import pytest

from tests.cast import pass_time, work
from tests.outbox.integrations.iserv.examples import connect
from tests.outbox.integrations.iserv.standin import Reply
from tests.outbox.pages.reading import parsed, texts
from tests.outbox.pages.test_rules import save

SEND = "iserv_messenger_send_message"


def test_rooms_contacts_members_and_profiles(ida, tom, room, agent):
    direct = tom.new_room(ida, is_direct=True)
    ida.call("PUT", "user", ida.id, "account_data", "m.direct", body={tom.id: [direct], "@gone:school.example": []})
    tom.encrypt(room)
    tom.send(direct, "Hallo")

    first, second = agent.call("iserv_messenger_list_rooms")["items"]

    assert (first["roomId"], first["name"], first["direct"], first["unread"]) == (direct, "Tom Reh", True, 1)
    assert (first["lastMessage"]["body"], first["memberCount"]) == ("Hallo", 2)
    assert (second["name"], second["encrypted"]) == ("Klasse 8c", True)
    assert {"userId": tom.id, "name": "Tom Reh", "roomIds": [direct]} in agent.call("iserv_messenger_list_contacts")[
        "items"
    ]
    members = agent.call("iserv_messenger_list_members", roomId=room)["items"]
    assert [member["name"] for member in members] == ["Ida Funk", "Tom Reh"]
    assert agent.call("iserv_messenger_get_profile", userId=tom.id)["name"] == "Tom Reh"
    assert agent.refused("iserv_messenger_get_profile", userId="@gone:school.example")["code"] == "not_found"


def test_history_comes_in_pages_and_stays_unread(ida, tom, room, agent, school):
    assert agent.call("iserv_messenger_list_rooms")["items"][0]["unread"] == 0
    texts = [f"{number}" + "x" * 20_000 * (number > 2) for number in range(7)]
    for text in texts:
        tom.send(room, text)
    school.requests.clear()

    read, cursor = [], None
    while cursor or not read:
        answer = agent.call("iserv_messenger_list_messages", roomId=room, limit=4, cursor=cursor)
        read, cursor = read + answer["items"], answer["nextCursor"]

    assert [(each["senderName"], each["body"]) for each in read] == [("Tom Reh", text) for text in reversed(texts)]
    assert agent.call("iserv_messenger_list_rooms")["items"][0]["unread"] == 7
    assert {request.method for request in school.requests} == {"GET"}


def test_encrypted_deleted_and_odd_messages_are_marked(ida, tom, room, agent, school):
    tom.call("PUT", "rooms", room, "redact", tom.send(room, "Oops"), "t1", body={})
    tom.send(room, {"algorithm": "m.megolm.v1.aes-sha2", "ciphertext": "AwgA"}, "m.room.encrypted")
    tom.send(room, {"msgtype": "m.text", "body": f"Is {school.token} yours?", "m.relates_to": 5})
    odd, encrypted, deleted = agent.call("iserv_messenger_list_messages", roomId=room)["items"]
    assert (odd["body"], encrypted["encrypted"], deleted["deleted"]) == ("Is [secret] yours?", True, True)


@pytest.mark.parametrize("style", ["flat", "nested", "page"])
def test_the_matrix_session_renews_itself(owner, ida, room, school, style):
    school.token_style = style
    connect(owner, school)
    ida.call("POST", "logout", body={}, token=school.token)
    school.expire(provider=True)

    answer = owner.agent().call("iserv_read_many", requests=[{"routeId": "messenger.list_rooms"}] * 4)

    assert [outcome["result"]["items"][0]["roomId"] for outcome in answer["items"]] == [room] * 4
    assert school.exchanges == 2
    assert "syt_" not in json.dumps(answer)


def test_a_message_is_sent_as_edited_and_only_once_approved(owner, ida, tom, room, agent):
    action = agent.call(SEND, roomId=room, body="<b>Morgen</b> fällt aus")
    work()
    shown = owner.browser().get(f"/outbox/{action['id']}").text
    assert all(text in shown for text in ("Klasse 8c", "Tom Reh", "&lt;b&gt;Morgen&lt;/b&gt; fällt aus"))
    assert tom.texts(room) == []

    owner.edit(action, body="Morgen\r\nfrei")
    done = owner.carry_out(action)

    assert tom.texts(room) == ["Morgen\nfrei"]
    assert done.result["eventId"].startswith("$")


def test_an_empty_or_overlong_message_or_a_strange_room_is_refused(ida, tom, room, agent):
    assert agent.refused(SEND, roomId=room, body=" \n")["code"] == "invalid_arguments"
    assert agent.refused(SEND, roomId=room, body="ä" * 31_000)["code"] == "too_large"
    assert agent.refused(SEND, roomId=tom.new_room(), body="Hallo")["code"] == "not_found"


def test_plain_text_is_not_sent_into_a_room_that_is_or_has_become_encrypted(owner, ida, tom, room, agent):
    action = agent.call(SEND, roomId=room, body="Noten")
    tom.encrypt(room)
    assert agent.refused(SEND, roomId=room, body="Noten")["code"] == "encrypted_room"
    assert owner.carry_out(action).error["code"] == "encrypted_room"
    assert tom.texts(room) == []


@pytest.mark.parametrize("reply", [None, Reply(502)], ids=["cut", "502"])
@pytest.mark.parametrize("tool", ["send_message", "delete_message", "leave_room"])
def test_a_write_is_not_repeated_after_a_lost_reply(owner, ida, room, agent, school, tool, reply):
    more = (
        {"body": "Hallo"} if tool == "send_message" else {"eventId": ida.send(room, "Alt")} if "delete" in tool else {}
    )
    action = agent.call(f"iserv_messenger_{tool}", roomId=room, **more)
    school.after.append(("(PUT|POST) /_matrix", reply))
    assert owner.carry_out(action).status == "unknown"
    pass_time(hours=1)
    work()
    assert len(school.seen("(PUT|POST) /_matrix")) == 1


@pytest.mark.parametrize("status", [401, 429])
def test_a_message_that_was_turned_away_is_sent_later(owner, ida, tom, room, agent, school, status):
    action = agent.call(SEND, roomId=room, body="Hallo")
    school.before.append(("PUT /_matrix", Reply(status)))
    owner.carry_out(action)
    pass_time(minutes=5)
    work()
    assert (owner.action(action).status, tom.texts(room)) == ("succeeded", ["Hallo"])


def test_deleting_names_the_message_and_takes_only_messages(owner, ida, tom, room, agent):
    own, others = ida.send(room, "Tippfehler"), tom.send(room, "Bleibt")
    setting = next(
        each["event_id"] for each in ida.call("GET", "rooms", room, "state") if each["type"] == "m.room.name"
    )
    mine, theirs = (agent.call("iserv_messenger_delete_message", roomId=room, eventId=key) for key in (own, others))
    assert "Tippfehler" in owner.browser().get(f"/outbox/{mine['id']}").text
    assert "Someone else wrote" in owner.browser().get(f"/outbox/{theirs['id']}").text

    assert (owner.carry_out(mine).status, owner.carry_out(theirs).status) == ("succeeded", "failed")

    assert tom.texts(room) == [None, "Bleibt"]
    for key in (own, setting, "$unknown"):
        assert agent.refused("iserv_messenger_delete_message", roomId=room, eventId=key)["code"] == "not_found"


def test_leaving_names_the_room(owner, ida, room, agent):
    action = agent.call("iserv_messenger_leave_room", roomId=room)
    assert "Klasse 8c" in owner.browser().get(f"/outbox/{action['id']}").text
    assert owner.carry_out(action).status == "succeeded"
    assert ida.call("GET", "joined_rooms")["joined_rooms"] == []
    assert agent.refused(SEND, roomId=room, body="Hallo")["code"] == "not_found"


def test_a_proposal_shows_no_content_while_reads_are_denied(owner, ida, room, agent):
    owner.set_mode("read_iserv", "Deny")
    action = agent.call("iserv_messenger_delete_message", roomId=room, eventId=ida.send(room, "Geheim"))
    assert not [word for word in ("Geheim", "Klasse") if word in json.dumps([action, agent.call("list_actions")])]


def test_always_allow_keeps_to_the_room_whatever_it_is_called(owner, ida, tom, room, agent):
    namesake = tom.new_room(ida, name="Klasse 8c")
    agent.call(SEND, roomId=namesake, body="Hallo")
    path = f"/settings/rules/like/{agent.call(SEND, roomId=room, body='Morgen frei')['id']}"
    offered = texts(parsed(owner.browser().get(path)), "[name=target] option")
    assert {f"Klasse 8c (room:{each})" for each in (room, namesake)} < set(offered)
    save(owner, path)
    later = [agent.call(SEND, roomId=each, body="Der Bus kommt um acht") for each in (room, namesake)]
    assert [action["status"] for action in later] == ["approved", "pending_freigabe"]
    assert "In: Klasse 8c" in owner.browser().get(f"/outbox/{later[0]['id']}").text


@pytest.mark.parametrize(("names_room", "status"), [(False, "pending_freigabe"), (True, "approved")])
def test_a_near_copy_in_a_room_asks_unless_the_rule_names_the_room(owner, ida, tom, room, agent, names_room, status):
    said = "Der Bus zum Museum kommt morgen um acht Uhr an die Schule"
    path = f"/settings/rules/like/{agent.call(SEND, roomId=room, body=said)['id']}"
    save(owner, path) if names_room else owner.set_mode(SEND, "AllowAlways")
    again, elsewhere = (agent.call(SEND, roomId=each, body=f"{said}!") for each in (room, tom.new_room(ida)))
    assert [warning["code"] for warning in owner.action(again).warnings] == ["near_copy"]
    assert (again["status"], owner.action(elsewhere).warnings) == (status, [])

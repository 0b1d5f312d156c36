import pytest

from outbox.models import Action
from tests.outbox.integrations.connectors.browsing import edit_on_page, words

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
BACKTRACKING = "^(a+)+$"


@pytest.fixture
def attempt(agent, connect, upstream):
    def attempt(schema, arguments):
        upstream.offer("tool", schema={"type": "object", **schema})
        connect(upstream.url)
        answer = agent.attempt("enqueue_mcp_tool", tool="tool", arguments=arguments)
        assert Action.objects.exists() == ("id" in answer)
        return answer.get("error")

    return attempt


def test_wrong_arguments_are_named_and_make_no_row(agent, connector):
    for arguments, cause in [
        ({}, "'title' is a required property"),
        (
            {"title": "A", "priority": 0, "tags": [7]},
            "arguments.priority: 0 is less than the minimum of 1. arguments.tags.0",
        ),
        ({"title": "x" * 100_000}, "is too long"),
        ('{"title": "A", "priority": NaN}', "not valid JSON"),
    ]:
        error = agent.refused("enqueue_mcp_tool", tool="add_note", arguments=arguments)
        assert error["code"] == "invalid_arguments"
        assert cause in error["message"]
        assert len(error["message"]) < 500
    assert agent.refused("enqueue_mcp_tool", tool="addnote")["code"] == "not_found"
    assert not Action.objects.exists()


def test_arguments_may_come_as_json_text(owner, agent, connector, upstream):
    owner.carry_out(agent.call("enqueue_mcp_tool", tool="add_note", arguments='{"title": "Milk"}'))
    assert upstream.calls == [("add_note", {"title": "Milk"})]


@pytest.mark.promise(12)
@pytest.mark.parametrize("dialect", [{}, {"$schema": DRAFT_7}])
def test_a_remote_ref_is_never_followed(attempt, make_upstream, dialect):
    other = make_upstream()
    other.documents["/mcp/schema"] = {"type": "string"}
    error = attempt({"properties": {"a": {"$ref": f"{other.url}/schema"}}, **dialect}, {"a": "text"})
    assert "never fetched" in error["message"]
    assert other.requests == []


def doubling(depth):
    levels = {f"l{n}": {"allOf": [{"$ref": f"#/$defs/l{n + 1}"}] * 2} for n in range(depth)}
    return {"$defs": levels | {f"l{depth}": {}}, "properties": {"a": {"$ref": "#/$defs/l0"}}}


@pytest.mark.parametrize(
    ("schema", "value", "cause"),
    [
        ({"$defs": {"n": {"type": "integer"}}, "properties": {"a": {"$ref": "#/$defs/n"}}}, "7", "not of type"),
        ({"$schema": DRAFT_7, "properties": {"a": {"items": [{"type": "integer"}]}}}, ["7"], "not of type"),
        ({"properties": {"a": {"pattern": BACKTRACKING}}}, "a" * 100 + "!", "does not match"),
        ({"properties": {"a": {"pattern": "b"}}}, "abc", None),
        ({"properties": {"a": {"pattern": "^(?!x)"}}}, "abc", None),
        ({"properties": {"a": {"patternProperties": {"^n": {"type": "integer"}}}}}, {"n1": "7"}, "not of type"),
        (
            {"properties": {"a": {"patternProperties": {BACKTRACKING: {}}, "additionalProperties": False}}},
            {"aa": 1, "a" * 100 + "!": 1},
            "was unexpected",
        ),
        ({"properties": {"a": {"uniqueItems": True}}}, [{"n": n} for n in [*range(30_000), 0]], "not unique"),
        ({"properties": {"a": {"$ref": "#/properties/a"}}}, 1, "takes too long"),
        (doubling(60), 1, "takes too long"),
        ({"properties": {"a": {"type": "text"}}}, 1, "not valid JSON Schema"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_schemas_are_applied_within_bounds(attempt, schema, value, cause):
    error = attempt(schema, {"a": value})
    assert cause in error["message"] if cause else error is None


@pytest.mark.promise(19)
def test_the_reviewer_sees_every_argument_as_a_labelled_field(owner, agent, connector):
    arguments = {"title": "<b>Milk</b>", "body": "Hi\u200b", "tags": ["a"], "bcc": "x" * 5000}
    action = agent.call("enqueue_mcp_tool", tool="add_note", arguments=arguments)
    shown = words(owner.browser().get(f"/outbox/{action['id']}"))
    assert "title One line <b>Milk</b> body (Text of the note) Hi U+200B" in shown
    assert f'tags [ "a" ] bcc Not in the tool\'s definition {"x" * 5000}' in shown


def test_an_edit_is_what_runs_and_leaves_other_values_exact(owner, agent, connector, upstream):
    untouched = {"body": "\n one\r\ntwo\n", "extra": None, "blank": ""}
    arguments = {"title": "Milk", "colour": "red", "tags": ["a"], **untouched}
    action = agent.call("enqueue_mcp_tool", tool="add_note", arguments=arguments)
    typed = {
        "argument-0": "Oat milk",
        "argument-2": " 3 ",
        "argument-3": "",
        "argument-4": "false",
        "argument-5": '["b"]',
    }
    edit_on_page(owner, action, typed)
    owner.carry_out(action)
    assert upstream.calls == [
        ("add_note", {"title": "Oat milk", "priority": 3, "pinned": False, "tags": ["b"], **untouched})
    ]
    edits = agent.call("get_action", actionId=action["id"])["edits"]
    assert {"field": "arguments.title", "before": "Milk", "after": "Oat milk"} in edits


@pytest.mark.parametrize(("typed", "cause"), [("0", "less than the minimum"), ("three", "not a number")])
def test_an_edit_is_checked_too(owner, agent, connector, typed, cause):
    action = agent.call("enqueue_mcp_tool", tool="add_note", arguments={"title": "Milk"})
    assert cause in words(edit_on_page(owner, action, {"argument-2": typed}))
    assert owner.action(action).revision == 1


def test_the_servers_words_stay_text_in_the_form(owner, agent, connect, upstream):
    markup = "<script>alert(1)</script>"
    field = {"type": "string", "title": markup, "description": markup, "enum": [markup]}
    upstream.offer("odd", markup, {"type": "object", "properties": {markup: field, "revision": True}})
    connect(upstream.url)
    action = agent.call("enqueue_mcp_tool", tool="odd")
    for path in (f"/outbox/{action['id']}", f"/outbox/{action['id']}/edit"):
        page = owner.browser().get(path).text
        assert "&lt;script&gt;" in page
        assert markup not in page

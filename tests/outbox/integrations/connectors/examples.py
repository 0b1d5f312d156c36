from outbox.integrations.connectors.connecting import Token, add_remote
from tests.lab.environment import PASSWORD
from tests.outbox.integrations.connectors.servers import Upstream


def furnish(request, member, marker):
    upstream = Upstream().start()
    request.addfinalizer(upstream.__exit__)
    upstream.offer("search", f"Finds every {marker}.")
    connector = add_remote(member.caller, name="Notes", url=upstream.url, token=Token(PASSWORD))
    named = {"connectorId": str(connector.id)}
    return connector, named | {
        "name": "Diary",
        "url": upstream.url,
        "tool": "search",
        "list_connector_tools": named,
        "enqueue_mcp_tool": named,
        "update_connector": {"name": "Diary"},
    }

"""Requests as each era of the protocol frames them."""

HANDSHAKE, MODERN = VERSIONS = ["2025-11-25", "2026-07-28"]
MAIL = {"to": ["bob@example.test"], "subject": "Grüße", "body": "Hello"}


def send(agent, version, method, params, capabilities=None, **headers):
    headers = {"MCP-Protocol-Version": version, "Accept": "application/json, text/event-stream", **headers}
    if version == MODERN:
        meta = {"protocolVersion": version, "clientCapabilities": capabilities or {}}
        params = params | {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
        headers |= {"Mcp-Method": method, "Mcp-Name": params.get("name", params.get("uri", ""))}
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return agent.http.post("/api/mcp", message, content_type="application/json", headers=headers)


def ask(agent, version, method, **params):
    return send(agent, version, method, params).json()

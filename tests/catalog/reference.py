"""docs/tools.md, from the catalog."""

from itertools import groupby

from ironbrain.catalog.flat import flat_schema
from ironbrain.catalog.registry import OPERATIONS, PROMPTS, RESOURCES
from outbox.kinds import KINDS

HEAD = """# Tool reference

Generated from the catalog by `make reference`. Each operation is an MCP tool and a REST route; `/api/openapi.json` has
the full input and output schemas. [The API](api.md) explains the conventions, and the arguments that most operations
share and this page leaves out: `accountId`, `confidence`, `rationale`, `grantToken`, `idempotencyKey`,
`replacesActionId`, `limit` and `cursor`. Required arguments are bold.
"""
SHARED = {"accountId", "confidence", "rationale", "grantToken", "idempotencyKey", "replacesActionId", "limit", "cursor"}
AREAS = {"": "Start and Outbox", "outbox": "Start and Outbox", "admin": "Start and Outbox", "iserv": "IServ"}


def reference():
    areas = list(dict.fromkeys(map(area, OPERATIONS.values())))
    parts = [HEAD]
    for name, operations in groupby(sorted(OPERATIONS.values(), key=lambda o: areas.index(area(o))), area):
        parts += [f"## {name}\n", *map(section, operations)]
    parts += ["## Resources\n", table("URI", [(f"`{r.uri}`", r.description) for r in RESOURCES])]
    parts += ["## Prompts\n", table("Prompt", [(f"`{p.name}`", p.description) for p in PROMPTS])]
    return "\n".join(parts)


def area(operation):
    family = operation.scope.partition(":")[0].partition("/")[0]
    return AREAS.get(family, family.capitalize())


def section(operation):
    method, route = operation.route.split()
    facts = [f"`{method} /api/{route}`", operation.effect.value]
    facts += [f"scope `{operation.scope}`"] * bool(operation.scope) + ["REST only"] * (not operation.over_mcp)
    facts += [f"default mode `{kind.default_mode}`" for kind in KINDS.values() if kind.tool_name == operation.name]
    schema = flat_schema(operation.input)
    rows = [
        (f"**`{name}`**" if name in schema.get("required", ()) else f"`{name}`", explain(node))
        for name, node in schema["properties"].items()
        if name not in SHARED
    ]
    text = f"### `{operation.name}`\n\n{operation.description}\n\n{' · '.join(facts)}\n"
    return text + ("\n" + table("Argument", rows) if rows else "")


def explain(node):
    kind = f"list of {node['items']['type']}s" if "items" in node else node["type"]
    choices = ", ".join(f"`{choice}`" for choice in node.get("enum", ()))
    default = f"default `{node['default']}`" if node.get("default") else ""
    return "; ".join(filter(None, [choices or kind, default, node.get("description")]))


def table(heading, rows):
    lines = [f"| {first} | {second.replace('|', ' or ')} |\n" for first, second in rows]
    return f"| {heading} | |\n|---|---|\n" + "".join(lines)

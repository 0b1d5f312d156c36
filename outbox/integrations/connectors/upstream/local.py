"""Local stdio servers. Only a file of the operator's says what is run."""

from django.conf import settings
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, ValidationError

from ironbrain.catalog.errors import Refusal

FILE_NAME = "connectors.json"


class Program(BaseModel):
    command: str
    args: list[str] = []
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None


class Configuration(BaseModel):
    """As desktop MCP clients write it."""

    servers: dict[str, Program] = Field(alias="mcpServers")


def configured_program(name: str) -> Program:
    facts = {"file": FILE_NAME, "name": name}
    try:
        return Configuration.model_validate_json((settings.DATA_DIR / FILE_NAME).read_text("utf-8-sig")).servers[name]
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        facts |= {"place": ".".join(map(str, problem["loc"])) or "$", "why": problem["msg"]}
        cause = _("%(file)s in the data folder is not valid at %(place)s: %(why)s.")
    except (OSError, UnicodeError):
        cause = _("%(file)s in the data folder is missing or cannot be read.")
    except KeyError:
        cause = _("%(file)s in the data folder has no server named %(name)s.")
    raise Refusal("missing_config", cause % facts, _("Only the operator can change it."))

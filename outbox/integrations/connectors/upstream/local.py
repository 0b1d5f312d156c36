"""Local stdio servers. Only a file of the operator's says what is run."""

from django.conf import settings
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
    try:
        return Configuration.model_validate_json((settings.DATA_DIR / FILE_NAME).read_text("utf-8-sig")).servers[name]
    except ValidationError as error:
        problem = error.errors(include_input=False)[0]
        cause = f"is not valid at {'.'.join(map(str, problem['loc'])) or 'its top'}: {problem['msg']}"
    except (OSError, UnicodeError):
        cause = "is missing or cannot be read"
    except KeyError:
        cause = f"has no server named {name}"
    raise Refusal("missing_config", f"{FILE_NAME} in the data folder {cause}.", "Only the operator can change it.")

"""The exchange with a model. Importing this takes seconds and tens of megabytes, so only a worker with an agent does.

It uses pydantic-ai's single requests and not its Agent: the loop is ours, so that a run can be resumed after any step,
and Agent would ask its makers for updates over a connection of its own.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import httpx2
from django.utils.translation import gettext as _
from pydantic_ai import messages
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition

from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.flat import flat_schema
from ironbrain.catalog.registry import Operation
from ironbrain.network.addresses import host_of
from ironbrain.network.async_http import async_http_client
from ironbrain.network.failures import causes, connection_refusal
from ironbrain.network.guard import PrivateAddress
from ironbrain.scrubbing import Scrubber

from ..models import BuiltInAgent
from .toolbox import printable

TIMEOUT = 600.0  # A local model on a CPU takes minutes.
HEARTBEAT = 15.0
MAX_ANSWER_BYTES = 2_000_000
# Given none, the libraries would send the key from the operator's environment.
NO_KEY = "none"
# The libraries add these to every request, and have no option against it. They often hold a gateway's key.
OPERATORS_HEADERS = ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS")
# Two threads that import one package at once can each find the other's half.
_importing = threading.Lock()


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int
    output_tokens: int
    is_cut_off: bool


class Conversation:
    def __init__(self, agent: BuiltInAgent, instructions: str, tools: Sequence[Operation], saved: str) -> None:
        self.instructions, self.host, self.key = instructions, host_of(agent.base_url), agent.key
        self.history = messages.ModelMessagesTypeAdapter.validate_json(saved) if saved else []
        self.parameters = ModelRequestParameters(function_tools=[_definition(tool) for tool in tools])
        self.runner, self.http = asyncio.Runner(), async_http_client(max_bytes=MAX_ANSWER_BYTES, allow_http=True)
        with _importing:
            self.model = _model(agent, self.key or NO_KEY, self.http)

    def close(self) -> None:
        with self.runner:
            self.runner.run(self.http.aclose())

    def saved(self) -> str:
        return messages.ModelMessagesTypeAdapter.dump_json(self.history).decode() if self.history else ""

    def say(self, text: str) -> None:
        self._add([messages.UserPromptPart(text)])

    def open_calls(self) -> list[messages.ToolCallPart]:
        last = self.history[-1]
        return last.tool_calls if isinstance(last, messages.ModelResponse) else []

    def answer(self, results: Sequence[str]) -> None:
        pairs = zip(self.open_calls(), results, strict=True)
        self._add([messages.ToolReturnPart(call.tool_name, text, call.tool_call_id) for call, text in pairs])

    def _add(self, parts: Sequence[messages.ModelRequestPart]) -> None:
        self.history.append(messages.ModelRequest(parts, instructions=self.instructions))

    def ask(self, max_tokens: int, heartbeat: Callable[[], None]) -> Reply:
        request = self.runner.get_loop().create_task(self._request(max_tokens))
        while not self.runner.run(asyncio.wait([request], timeout=HEARTBEAT))[0]:
            heartbeat()
        try:
            response = request.result()
            messages.ModelMessagesTypeAdapter.dump_json([response])  # Half an emoji could not be saved.
        except Exception as error:
            raise self._refusal(error) from error
        self.history.append(response)
        read, written = (min(max(n, 0), 2**40) for n in (response.usage.input_tokens, response.usage.output_tokens))
        return Reply(response.text or "", read, written, response.finish_reason == "length")

    async def _request(self, max_tokens: int) -> messages.ModelResponse:
        async with asyncio.timeout(TIMEOUT):
            return await model_request(
                self.model,
                self.history,
                model_settings={"max_tokens": max_tokens, "timeout": TIMEOUT},
                model_request_parameters=self.parameters,
            )

    def _refusal(self, error: Exception) -> Refusal:
        if isinstance(error, ModelHTTPError):
            return self._refusal_by_status(error.status_code, error.body)
        if any(isinstance(cause, OSError | httpx2.TransportError) for cause in causes(error)):
            refusal = connection_refusal(error, self.host)
            if any(isinstance(cause, PrivateAddress) for cause in causes(error)):
                refusal.code = "forbidden"
            return refusal
        message = _("The answer from %(host)s is not one of this API.") % {"host": self.host}
        return Refusal("server_refused", message, _("Check the agent's API and address."))

    def _refusal_by_status(self, status: int, body: Any) -> Refusal:
        values = {"host": self.host, "status": status}
        if status in (401, 403):  # The body often quotes a part of the key.
            message = _("%(host)s did not accept the key (%(status)s).") % values
            return Refusal("auth_failed", message, _("Enter it again."))
        said = str(body.get("message") or body.get("error") or "") if isinstance(body, dict) else ""
        said = Scrubber([self.key]).text(printable(said))[:300]
        values["status"] = f"{status}: {said}" if said else status
        if status in (408, 429) or status >= 500:
            return Refusal("connection_failed", _("%(host)s cannot answer now (%(status)s).") % values)
        message = _("%(host)s refused the request (%(status)s).") % values
        return Refusal("server_refused", message, _("Check the model and address."))


def _definition(tool: Operation) -> ToolDefinition:
    schema: dict[str, Any] = {"properties": {}} | flat_schema(tool.input)
    return ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=schema, strict=False)


def _model(agent: BuiltInAgent, key: str, http: httpx2.AsyncClient) -> Model:
    """Each provider's library takes tens of megabytes, so only the one in use is imported."""
    for variable in OPERATORS_HEADERS:
        os.environ.pop(variable, None)
    options = {"base_url": agent.base_url, "api_key": key, "http_client": http, "max_retries": 0}
    return (_anthropic if agent.provider == BuiltInAgent.Provider.ANTHROPIC else _openai)(agent.model, options)


def _anthropic(name: str, options: dict[str, Any]) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    return AnthropicModel(name, provider=AnthropicProvider(anthropic_client=AsyncAnthropic(**options)))


def _openai(name: str, options: dict[str, Any]) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = AsyncOpenAI(**options)
    client.organization = client.project = None
    # OpenAI wants max_completion_tokens, which servers of the older form ignore.
    profile: Any = {"openai_chat_supports_max_completion_tokens": client.base_url.host == "api.openai.com"}
    return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=client), profile=profile)

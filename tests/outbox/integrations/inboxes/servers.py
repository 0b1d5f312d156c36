"""A scripted model that speaks OpenAI's and Anthropic's APIs, and a receiver of webhooks. Both listen on loopback."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler

from tests.ironbrain.network.outside import WebServer


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Received(self.path, {k.lower(): v for k, v in self.headers.items()}, body, time.perf_counter())
        self.server.requests.append(request)
        self.server.gate.wait(120)
        status, headers, answer = self.server.faults.pop(0) if self.server.faults else self.server.answer(request)
        data = json.dumps(answer).encode()
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json", "Content-Length": len(data)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Receiver(WebServer):
    """Answers with `faults` first. While `gate` is clear, it keeps requests waiting."""

    request_queue_size = 64

    def __init__(self):
        self.faults, self.gate = [], threading.Event()
        self.gate.set()
        super().__init__()
        self.RequestHandlerClass = Handler

    def fail(self, status, times=1, body=None, **headers):
        self.faults += [
            (status, {name.replace("_", "-"): value for name, value in headers.items()}, body or {})
        ] * times

    def answer(self, request):
        return 200, {}, {}

    @property
    def types(self):
        return [request.json["type"] for request in self.requests]

    def __exit__(self, *_):
        self.gate.set()
        super().__exit__()


class Model(Receiver):
    """Goes through `steps` and then says "Done.". A step is a function of the email that gives one call or several."""

    steps = ()

    def answer(self, request):
        sent, is_anthropic = request.json, request.path.startswith("/v1/messages")
        first = next(message["content"] for message in sent["messages"] if message["role"] == "user")
        email = json.loads(first if isinstance(first, str) else first[0]["text"])
        step = sum(message["role"] == "assistant" for message in sent["messages"])
        calls = self.steps[step](email) if step < len(self.steps) else []
        calls = [calls] if isinstance(calls, tuple) else calls
        return 200, {}, (_message if is_anthropic else _completion)(sent["model"], step, calls)

    @property
    def results(self):
        """What the tools answered, as of the latest request in OpenAI's form."""
        messages = self.requests[-1].json["messages"]
        return [json.loads(message["content"]) for message in messages if message["role"] == "tool"]


def _completion(model, step, calls):
    made = [
        {"id": f"call_{step}_{at}", "type": "function", "function": {"name": name, "arguments": _text(arguments)}}
        for at, (name, arguments) in enumerate(calls)
    ]
    message = (
        {"role": "assistant", "content": None, "tool_calls": made}
        if made
        else {"role": "assistant", "content": "Done."}
    )
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if made else "stop"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120},
    }


def _text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _message(model, step, calls):
    made = [
        {"type": "tool_use", "id": f"toolu_{step}_{at}", "name": name, "input": arguments}
        for at, (name, arguments) in enumerate(calls)
    ]
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": made or [{"type": "text", "text": "Done."}],
        "stop_reason": "tool_use" if made else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 100, "output_tokens": 20},
    }


def reply(body="Thursday suits me."):
    return lambda email: ("enqueue_reply_email", {"emailId": email["id"], "body": body})

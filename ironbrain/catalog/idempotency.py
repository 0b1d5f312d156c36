"""One key, one write. Keys belong to an agent, and the database enforces that each is used once."""

import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.utils import timezone

from ironbrain.accounts.access import Caller
from ironbrain.catalog.errors import Refusal
from ironbrain.catalog.models import IdempotencyKey
from ironbrain.catalog.registry import Operation
from ironbrain.catalog.schemas import Arguments, Result, WriteArguments

RETENTION = timedelta(hours=24)


@dataclass(frozen=True)
class Key:
    caller: Caller
    operation: Operation
    value: str
    request_hash: str

    @classmethod
    def of(cls, caller: Caller, operation: Operation, arguments: Arguments) -> "Key | None":
        if not (caller.agent and isinstance(arguments, WriteArguments) and arguments.idempotency_key):
            return None
        # A model that retries often words its claims anew; the request is still the same.
        request = [operation.name, arguments.model_dump(exclude={"confidence", "rationale"})]
        request_hash = hashlib.sha256(json.dumps(request, sort_keys=True, default=_as_text).encode()).hexdigest()
        return cls(caller, operation, arguments.idempotency_key, request_hash)

    def replay(self) -> Result | None:
        earlier = IdempotencyKey.objects.filter(agent=self.caller.agent, key=self.value).first()
        if earlier is None:
            return None
        if earlier.request_hash != self.request_hash:
            raise Refusal(
                "conflict",
                "This idempotency key was used in the last 24 hours with other arguments.",
                "Use a new key for a new request.",
            )
        assert self.operation.recall
        return self.operation.recall(self.caller, earlier.result_id)

    def remember(self, result: Any) -> None:
        assert self.caller.agent
        IdempotencyKey.objects.create(
            agent=self.caller.agent, key=self.value, request_hash=self.request_hash, result_id=result.id
        )


def forget_old_keys() -> None:
    IdempotencyKey.objects.filter(created_at__lt=timezone.now() - RETENTION).delete()


def _as_text(value: object) -> str:
    return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else str(value)

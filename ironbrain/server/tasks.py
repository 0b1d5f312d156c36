from typing import Any

from celery.signals import worker_ready

from ironbrain.celery import every
from ironbrain.server import health, retention


@every(health.BEAT_SECONDS, queue="actions")
def heartbeat() -> None:
    health.beat()


@worker_ready.connect  # type: ignore[untyped-decorator]
def first_heartbeat(sender: Any, **_: Any) -> None:
    if "actions" in sender.app.amqp.queues.consume_from:
        heartbeat.apply_async(queue="actions")


@every(3600)
def forget() -> None:
    retention.forget()

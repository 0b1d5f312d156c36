from ironbrain.celery import app, every
from outbox import execution, reads, turns


@app.task  # type: ignore[untyped-decorator]
def run_action(action_id: str) -> None:
    turns.run(action_id)


@every(5, queue="actions")
def sweep() -> None:
    execution.sweep()


@every(3600)
def forget_old_mentions() -> None:
    reads.forget_old()

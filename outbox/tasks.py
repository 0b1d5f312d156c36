from ironbrain.celery import app, every
from outbox import execution


@app.task
def run_action(action_id: str) -> None:
    execution.run(action_id)


@every(5, queue="actions")
def sweep() -> None:
    execution.sweep()

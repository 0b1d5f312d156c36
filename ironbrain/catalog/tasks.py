from ironbrain.catalog import idempotency
from ironbrain.celery import every


@every(600)
def forget_old_keys() -> None:
    idempotency.forget_old_keys()

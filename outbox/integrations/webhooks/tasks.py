from ironbrain.celery import every

from . import delivering


@every(6 * 3600)
def forget_old_deliveries() -> None:
    delivering.forget_old_deliveries()

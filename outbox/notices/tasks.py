from ironbrain.celery import every
from outbox.notices import noticing, telling


@every(10)
def tell() -> None:
    noticing.read_events()
    telling.send_due()

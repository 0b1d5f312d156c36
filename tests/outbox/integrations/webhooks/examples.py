from ironbrain.events.models import Event
from outbox.integrations.webhooks.family import WEBHOOKS
from tests.lab.environment import PASSWORD
from tests.outbox.integrations.inboxes.office import save

URL = "https://hooks.example.test/in"


def furnish(request, member, marker):
    webhook = save(WEBHOOKS, member, name=marker, url=f"{URL}/{PASSWORD}")
    return None, {
        "webhookId": str(webhook.id),
        "eventId": Event.objects.get(subject=webhook.id).id,
        "url": URL,
        "webhooks_upsert": {"externalId": "crm", "url": URL},
        "webhooks_update": {"events": ["run.*"]},
    }

from django.apps import AppConfig


class WebhooksConfig(AppConfig):
    name = "outbox.integrations.webhooks"

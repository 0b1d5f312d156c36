from django.apps import AppConfig


class IServConfig(AppConfig):
    name = "outbox.integrations.iserv"

from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "outbox.demo"

from django.apps import AppConfig


class ServerConfig(AppConfig):
    name = "ironbrain.server"

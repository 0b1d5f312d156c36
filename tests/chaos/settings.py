from ironbrain.settings import *  # noqa: F403

INSTALLED_APPS = [*INSTALLED_APPS, "tests.chaos.settings_app.Hurried"]  # noqa: F405

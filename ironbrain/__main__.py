import os
import sys

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "ironbrain.settings")
    try:
        settings.INSTALLED_APPS  # noqa: B018 (Django would hide a fault in the settings behind "Unknown command")
    except ImproperlyConfigured as error:
        sys.exit(f"Ironbrain cannot start: {error}")
    execute_from_command_line(["ironbrain", *sys.argv[1:]])


if __name__ == "__main__":
    main()

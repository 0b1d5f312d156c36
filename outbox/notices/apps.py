from typing import Any

from django.apps import AppConfig


class NoticesConfig(AppConfig):
    name = "outbox.notices"

    def ready(self) -> None:
        from allauth.account import signals

        from ironbrain.server.signals import keys_rotated
        from outbox.notices import devices, mail
        from outbox.notices.models import Device

        def signed_out(request: Any, **_: Any) -> None:
            devices.of_browser(request).delete()

        def password_replaced(request: Any, user: Any, **_: Any) -> None:
            # Whoever knew the old one may have added a device.
            user.devices.exclude(id__in=devices.of_browser(request).values("id")).delete()

        def keys_replaced(**_: Any) -> None:
            Device.objects.filter(sealed_subscription="").delete()

        mail.check_settings()
        keys_rotated.connect(keys_replaced, weak=False)
        signals.user_logged_out.connect(signed_out, weak=False)
        signals.password_changed.connect(password_replaced, weak=False)
        signals.password_reset.connect(password_replaced, weak=False)

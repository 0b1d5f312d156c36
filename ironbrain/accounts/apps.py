from typing import Any

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "ironbrain.accounts"

    def ready(self) -> None:
        from allauth.mfa import signals

        from ironbrain.accounts import second_factor
        from ironbrain.server.signals import keys_rotated

        def used(request: Any, user: Any, **_: Any) -> None:
            second_factor.note_shown(request, user)

        def added(request: Any, user: Any, authenticator: Any, **_: Any) -> None:
            second_factor.note_shown(request, user)
            second_factor.log(user, "second_factor_added", factor=authenticator.type)

        def removed(user: Any, authenticator: Any, **_: Any) -> None:
            second_factor.log(user, "second_factor_removed", factor=authenticator.type)

        signals.authenticator_used.connect(used, weak=False)
        signals.authenticator_added.connect(added, weak=False)
        signals.authenticator_removed.connect(removed, weak=False)
        keys_rotated.connect(second_factor.reseal_all)

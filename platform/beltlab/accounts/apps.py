from importlib import import_module

from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "beltlab.accounts"

    def ready(self) -> None:
        """Import the modules that listen to signals."""
        import_module("beltlab.accounts.language")
        import_module("beltlab.accounts.resets")
        import_module("beltlab.accounts.sign_in_log")

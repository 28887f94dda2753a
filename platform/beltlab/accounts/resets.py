"""New passwords for people who have lost theirs."""

from typing import Any

from allauth.account.signals import password_reset
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.dispatch import receiver
from django.urls import reverse
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import OPERATOR, audit, audit_account
from beltlab.accounts.mail import can_mail_links
from beltlab.accounts.members import organisation_ids_of, set_password
from beltlab.accounts.models import User
from estimators.errors import BadInput


class ResetKeys(PasswordResetTokenGenerator):
    """The keys of reset links. An owner who keeps a link must not gain by it later.

    So a key dies when its person joins another organisation, and when a
    mail server is set, after which a key counts as proof of the address.
    """

    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        usual = super()._make_hash_value(user, timestamp)
        return f"{usual}{organisation_ids_of(user)}{can_mail_links()}"


def reset_path(key: str) -> str:
    uidb36, token = key.split("-", 1)
    return reverse("account_reset_password_from_key", kwargs={"uidb36": uidb36, "key": token})


def reset_path_to_pass_on(access: Access, user: User) -> str:
    """Make a reset link for an owner to hand over, where there is no mail.

    Whoever holds it can take the account, so that must open nothing but this organisation.
    """
    access.require(Action.ADMINISTER)
    if can_mail_links():
        raise BadInput(_("They can ask for a link themselves, on the sign-in page."))
    if organisation_ids_of(user) != [access.organisation.pk]:
        raise BadInput(
            _(
                "Only whoever runs this server can give this person a new password, with the "
                "command 'beltlab reset-password'."
            )
        )
    audit(access.name, f"Made a password reset link for {user.email}.")
    token = ResetKeys().make_token(user)
    return reset_path(f"{user_pk_to_url_str(user)}-{token}")


@receiver(password_reset)
def _verify_only_if_link_was_mailed(user: User, **details: Any) -> None:
    # After a link that was passed on by hand, an owner may be the one who knows the password.
    user.verified = can_mail_links()
    user.save(update_fields=["verified"])


def reset_as_operator(user: User) -> str:
    """Set a random password and return it. The operator vouches for the address."""
    user.verified = True
    audit_account(user, f"Gave {user.email} a new password.", OPERATOR)
    return set_password(user)


def end_two_factor(user: User) -> None:
    deleted, _by_model = Authenticator.objects.filter(user=user).delete()
    if deleted:
        audit_account(user, f"Turned two-factor sign-in off for {user.email}.", OPERATOR)

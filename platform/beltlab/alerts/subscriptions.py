"""Who gets which alerts by mail."""

from collections.abc import Iterable

from django.db.models import Q
from django.utils.translation import gettext as _

from beltlab.accounts.access import ALLOWED, Action
from beltlab.accounts.models import Grant, Membership, Role, User
from beltlab.alerts.models import Alert, Subscription

MAILED_BY_DEFAULT = (Role.OWNER, Role.MANAGER)
"""These get every kind of alert until they choose, and the other roles none."""
_COMES_WITH: dict[str, str] = {
    Alert.Kind.CAMERA: Alert.Kind.SILENT,
    Alert.Kind.MODEL: Alert.Kind.SILENT,
}
"""A kind that nobody chooses by itself, and the kind whose subscribers get it."""


def kinds_to_choose() -> list[tuple[str, str]]:
    """List the kinds that a person can subscribe to, each with its label."""
    labels = {kind.value: str(kind.label) for kind in Alert.Kind if kind not in _COMES_WITH}
    labels[Alert.Kind.SILENT] = _("Silent camera, a bad picture, or a damaged model")
    return list(labels.items())


def kinds_of(user: User, grants: Iterable[Grant]) -> list[str]:
    """List the kinds of alert that the person gets by mail."""
    subscription = Subscription.objects.filter(user=user).first()
    if subscription:
        return subscription.kinds
    if any(grant.role in MAILED_BY_DEFAULT for grant in grants):
        return Alert.Kind.values
    return []


def choose_kinds(user: User, kinds: list[str]) -> None:
    Subscription.objects.update_or_create(user=user, defaults={"kinds": kinds})


def recipients(alert: Alert) -> set[str]:
    """Collect the addresses of those who may see the alert and want it."""
    chosen_kinds = dict(Subscription.objects.values_list("user", "kinds"))
    in_its_plant = Q(plant=None) | Q(plant=alert.plant_id)
    memberships = Membership.objects.filter(in_its_plant, user__is_active=True)
    emails = set()
    for user_id, email, role in memberships.values_list("user", "user__email", "role"):
        if Action.VIEW not in ALLOWED[role]:
            continue
        if user_id in chosen_kinds:
            wants_it = _COMES_WITH.get(alert.kind, alert.kind) in chosen_kinds[user_id]
        else:
            wants_it = role in MAILED_BY_DEFAULT
        if wants_it:
            emails.add(email)
    return emails

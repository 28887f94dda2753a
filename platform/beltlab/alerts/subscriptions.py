"""Who gets which alerts by mail."""

from collections.abc import Iterable

from django.db.models import Q

from beltlab.accounts.access import ALLOWED, Action
from beltlab.accounts.models import Grant, Membership, Role, User
from beltlab.alerts.models import Alert, Subscription

TOLD_UNASKED = (Role.OWNER, Role.MANAGER)


def kinds_of(user: User, grants: Iterable[Grant]) -> list[str]:
    if chosen := Subscription.objects.filter(user=user).first():
        return chosen.kinds
    return Alert.Kind.values if any(grant.role in TOLD_UNASKED for grant in grants) else []


def choose_kinds(user: User, kinds: list[str]) -> None:
    Subscription.objects.update_or_create(user=user, defaults={"kinds": kinds})


def recipients(alert: Alert) -> set[str]:
    """The addresses of those who may see it and want it."""
    chosen = dict(Subscription.objects.values_list("user", "kinds"))
    members = Membership.objects.filter(Q(plant=None) | Q(plant=alert.plant_id))
    rows = members.filter(user__is_active=True).values_list("user", "user__email", "role")
    return {
        email
        for user_id, email, role in rows
        if Action.VIEW in ALLOWED[role]
        and (alert.kind in chosen[user_id] if user_id in chosen else role in TOLD_UNASKED)
    }

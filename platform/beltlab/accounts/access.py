"""Who may do what in which plant. Pages and API fetch every object through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum

from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import Http404
from django.utils.translation import gettext as _

from beltlab.accounts.models import Grant, Organisation, Role, User
from beltlab.accounts.tenancy import M


class Action(Enum):
    VIEW = "see results"
    SEND_FRAMES = "send images"
    IMPORT_RESULTS = "upload lab results"
    TRAIN = "train models"
    CONFIGURE = "set up plants and streams"
    ACKNOWLEDGE = "acknowledge alerts"
    ISSUE = "issue reports"
    MANAGE_PEOPLE = "manage people and tokens"
    ADMINISTER = "run the organisation"


_STAFF = (Action.ACKNOWLEDGE, Action.ISSUE)
ALLOWED: dict[str, set[Action]] = {
    Role.OWNER: set(Action),
    Role.MANAGER: set(Action) - {Action.TRAIN, Action.ADMINISTER},
    Role.LAB: {Action.VIEW, Action.SEND_FRAMES, Action.IMPORT_RESULTS, *_STAFF},
    Role.DATA_SCIENTIST: {Action.VIEW, Action.SEND_FRAMES, Action.TRAIN, *_STAFF},
    Role.VIEWER: {Action.VIEW},
    Role.DEVICE: {Action.SEND_FRAMES},
}


@dataclass(frozen=True)
class Access:
    organisation: Organisation
    grants: Sequence[Grant]
    name: str
    """Who is acting, as records name them."""
    user: User | None = None
    other_organisations: Sequence[Organisation] = ()

    def may(self, action: Action, plant_id: int | None = None) -> bool:
        """In that plant or, without one, in the whole organisation."""
        return not self._plants(action).isdisjoint({None, plant_id})

    def require(self, action: Action, plant_id: int | None = None) -> None:
        if not self.may(action, plant_id):
            raise PermissionDenied(f"Your role does not let you {action.value} here.")

    def may_anywhere(self, action: Action) -> bool:
        return bool(self._plants(action))

    @property
    def manages_people(self) -> bool:
        return self.may_anywhere(Action.MANAGE_PEOPLE)

    @property
    def trains(self) -> bool:
        return self.may_anywhere(Action.TRAIN)

    @property
    def administers(self) -> bool:
        return self.may_anywhere(Action.ADMINISTER)

    def require_anywhere(self, action: Action) -> None:
        if not self.may_anywhere(action):
            self.require(action)

    def may_grant(self, role: str, plant_id: int | None) -> bool:
        """Nobody gives, or takes away, more than they hold there themselves."""
        return all(self.may(a, plant_id) for a in ALLOWED[role] | {Action.MANAGE_PEOPLE})

    def require_grant(self, role: str, plant_id: int | None) -> None:
        if not self.may_grant(role, plant_id):
            raise PermissionDenied(_("That role can do more than yours can there. Ask an owner."))

    def all(self, model: type[M], action: Action | None = Action.VIEW) -> QuerySet[M]:
        """The rows in the plants where the action is allowed; for None, where any is."""
        plants = self._plants(action)
        rows = model.objects.all()
        return rows if None in plants else rows.filter(**{f"{model.PLANT}__in": plants})

    def get(self, model: type[M], pk: int, action: Action = Action.VIEW) -> M:
        """404 for a row in none of one's plants, and 403 where the role does not suffice."""
        if found := self.all(model, action).filter(pk=pk).first():
            return found
        if self.all(model, None).filter(pk=pk).exists():
            self.require(action)
        raise Http404(f"There is no such {model._meta.verbose_name}.")

    def _plants(self, action: Action | None) -> set[int | None]:
        return {g.plant_id for g in self.grants if action is None or action in ALLOWED[g.role]}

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
    CORRECT_OUTLINES = "correct outlines"
    CHANGE_SCALE = "change a photo's scale"
    TRAIN = "train models"
    CONFIGURE = "set up plants and streams"
    ACKNOWLEDGE = "acknowledge alerts"
    ISSUE = "issue reports"
    MANAGE_PEOPLE = "manage people and tokens"
    ADMINISTER = "run the organisation"


_FOR_ALL_STAFF = {
    Action.VIEW,
    Action.SEND_FRAMES,
    Action.CORRECT_OUTLINES,
    Action.CHANGE_SCALE,
    Action.ACKNOWLEDGE,
    Action.ISSUE,
}
ALLOWED: dict[str, set[Action]] = {
    Role.OWNER: set(Action),
    Role.MANAGER: set(Action) - {Action.TRAIN, Action.ADMINISTER},
    Role.LAB: _FOR_ALL_STAFF | {Action.IMPORT_RESULTS},
    Role.DATA_SCIENTIST: _FOR_ALL_STAFF | {Action.TRAIN},
    Role.VIEWER: {Action.VIEW},
    Role.DEVICE: {Action.SEND_FRAMES},
}

ALL_PLANTS = None
"""The `plant_id` of a grant that holds in the whole organisation."""


@dataclass(frozen=True)
class Access:
    """The rights of one person or token in one organisation."""

    organisation: Organisation
    grants: Sequence[Grant]
    name: str
    """Who is acting, as records name them."""
    user: User | None = None
    """None for a token."""
    other_organisations: Sequence[Organisation] = ()

    def may(self, action: Action, plant_id: int | None = None) -> bool:
        """Tell whether the action is allowed in that plant or, without one, in all plants."""
        plant_ids = self._plant_ids_allowing(action)
        return ALL_PLANTS in plant_ids or plant_id in plant_ids

    def require(self, action: Action, plant_id: int | None = None) -> None:
        if not self.may(action, plant_id):
            raise PermissionDenied(f"Your role does not let you {action.value} here.")

    def may_anywhere(self, action: Action) -> bool:
        return bool(self._plant_ids_allowing(action))

    def require_anywhere(self, action: Action) -> None:
        if not self.may_anywhere(action):
            self.require(action)

    # Templates cannot pass an argument, so the menus ask these three.

    @property
    def manages_people(self) -> bool:
        return self.may_anywhere(Action.MANAGE_PEOPLE)

    @property
    def trains(self) -> bool:
        return self.may_anywhere(Action.TRAIN)

    @property
    def administers(self) -> bool:
        return self.may_anywhere(Action.ADMINISTER)

    def may_grant(self, role: str, plant_id: int | None) -> bool:
        """Tell whether they may give or take that role: only with all its rights there."""
        needed = ALLOWED[role] | {Action.MANAGE_PEOPLE}
        return all(self.may(action, plant_id) for action in needed)

    def require_grant(self, role: str, plant_id: int | None) -> None:
        if not self.may_grant(role, plant_id):
            raise PermissionDenied(_("That role can do more than yours can there. Ask an owner."))

    def all(self, model: type[M], action: Action | None = Action.VIEW) -> QuerySet[M]:
        """Select the rows in the plants where the action is allowed; for None, where any is."""
        plant_ids = self._plant_ids_allowing(action)
        # The tenant's own rows, with any that `objects` hides, such as frames that are set aside.
        rows = model._base_manager.all()
        if ALL_PLANTS in plant_ids:
            return rows
        return rows.filter(**{f"{model.PLANT}__in": plant_ids})

    def get(self, model: type[M], pk: int, action: Action = Action.VIEW) -> M:
        """Fetch a row. Raise 404 if it is in none of one's plants, and 403 for too weak a role."""
        row = self.all(model, action).filter(pk=pk).first()
        if row:
            return row
        if self.all(model, None).filter(pk=pk).exists():
            self.require(action)
        raise Http404(f"There is no such {model._meta.verbose_name}.")

    def _plant_ids_allowing(self, action: Action | None) -> set[int | None]:
        """Collect the plants of the grants that allow the action, or for None of all grants."""
        if action is None:
            return {grant.plant_id for grant in self.grants}
        return {grant.plant_id for grant in self.grants if action in ALLOWED[grant.role]}

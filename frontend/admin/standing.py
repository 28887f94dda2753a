"""Which part each version plays on its stream, for many streams in one query."""

from django.db.models import Prefetch
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from beltlab.badges import Badge, Style
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.streams.models import Stream


def with_deployments(path: str) -> Prefetch[str]:
    """Fetch what the other functions here read. `path` leads to a stream's deployments."""
    return Prefetch(path, Deployment.objects.select_related("version").order_by("pk"))


def challengers_on(stream: Stream) -> list[ModelVersion]:
    """List the versions that stand by, of all quantities and materials."""
    last = {}
    for deployment in sorted(stream.deployments.all(), key=lambda each: each.pk):
        last[deployment.quantity, deployment.material_id or stream.material_id] = deployment
    return [each.version for each in last.values() if each.role == Deployment.Role.CHALLENGER]


def standing_of(version: ModelVersion, is_carried: bool) -> Badge:
    """Say what a version does now. `is_carried` tells whether its stream knows its material."""
    stream = version.stream
    went_live = [each for each in stream.deployments.all() if each.role == Deployment.Role.LIVE]
    if not version.number:
        return Badge(Style.OPEN, _("Comes with Beltlab"))
    if not is_carried:
        return Badge(Style.OPEN, _("Answers nothing: the stream never carries its material"))
    if DeploymentHistory(stream, version.quantity, went_live).live(version.material_id) == version:
        return Badge(Style.GOOD, pgettext("model", "Live"))
    if version in challengers_on(stream):
        return Badge(Style.OPEN, _("Challenger"))
    if any(each.version == version for each in went_live):
        return Badge(Style.OPEN, _("Was live"))
    if not version.passes:
        return Badge(Style.BAD, _("Did not pass"))
    return Badge(Style.OPEN, _("Never live"))

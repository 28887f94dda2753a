"""One of everything, in a site's plant."""

from datetime import timedelta

from django.utils import timezone

from beltlab.accounts.access import Access
from beltlab.accounts.members import add_member
from beltlab.accounts.models import Invitation, Membership, Role, Token
from beltlab.accounts.tokens import issue_token
from beltlab.alerts.episodes import start_episode
from beltlab.alerts.models import Alert, Delivery, Webhook
from beltlab.lab.models import LabDraft, LabResult
from beltlab.products.batches import start_batch
from beltlab.products.limits import Limit
from beltlab.products.versions import write_limits
from beltlab.quality.models import Comparison, StreamStatus
from beltlab.registry.models import ModelVersion
from beltlab.reports.models import Report, Schedule
from beltlab.streams import attachments
from beltlab.streams.models import Material
from beltlab.streams.setups import add_quantity
from beltlab.training.models import Reprocessing, Teaching, TrainingRun
from estimators.copper.quantity import COPPER
from tests.pictures import rubble
from tests.plants import MONDAY


def owner_of(site):
    return Access(site.organisation, [Membership(role=Role.OWNER)], "the test")


def furnish(site):
    """The id of each, by the word that addresses use for it. Every name starts like the site's."""
    plant, name, now = site.plant, site.organisation.name, timezone.now()
    site.weigh(range(12))
    frame, run = site.send(rubble(1).image, stream=site.crusher), site.train()
    add_quantity(site.belt, "copper")
    file = attachments.store(b"%PDF", "reports")
    TrainingRun.objects.update(output=file, report=file)
    ModelVersion.objects.update(report=file)
    teaching = Teaching.objects.create(
        run=run, figures={}, learnt_days=[], checked_days=[], learnt_corrections=0
    )
    teaching.checked_frames.create(
        captured_at=now, is_corrected=False, error_before_pct=20, error_after_pct=20, after=file
    )
    product = write_limits(
        f"{name} grade", COPPER, [Limit(None, 57, 59)], "", owner_of(site)
    ).product
    user = add_member(f"{name}-member@example.org", Role.VIEWER, plant)[0]
    issue_token(f"{name} token", Role.VIEWER, plant)
    start_episode(Alert.Kind.SILENT, "0", plant.pk, f"{name} works is silent", "", "/", frame.pk)
    hook = Webhook.objects.create(plant=plant, url="http://127.0.0.1:9/", secret="s")
    piece = site.crusher.reference_pieces.create(
        name=f"{name} piece", quantity="copper", content_pct=58
    )
    source = plant.lab_imports.get()
    rows = {
        "checks": site.crusher.checks.create(piece=piece, taken_at=now, image=file),
        "plants": plant,
        "streams": site.belt,
        "frames": frame,
        "models": run.version,
        "training-runs": run,
        "deployments": run.version.deployments.get(),
        "imports": source,
        "setups": site.belt.current_setup,
        "drafts": LabDraft.objects.create(plant=plant, data=b"sample,mass_g\nA,1"),
        "layouts": plant.lab_layouts.create(
            lab=source.lab, stored={"mapping": {"tables": []}}, taught_by=source
        ),
        "samples": plant.samples.first(),
        **dict.fromkeys(("results", "lab-results"), LabResult.objects.first()),
        "against-lab": Comparison.objects.first(),
        "products": product,
        "batches": start_batch(site.belt, "the test", f"{name} melt", product),
        "reports": Report.objects.create(
            plant=plant, title=plant.name, issued_at=now, pdf=file, workbook=file
        ),
        "schedules": Schedule.objects.create(plant=plant, every="day", due_at=now),
        "members": Membership.objects.get(user=user),
        "invitations": Invitation.objects.create(
            plant=plant,
            role=Role.VIEWER,
            email=f"{name}-guest@example.org",
            sha256=name,
            expires_at=now + timedelta(1),
        ),
        "tokens": Token.objects.get(name=f"{name} token"),
        "webhooks": hook,
        "alerts": Alert.objects.get(subject="0"),
        "organisations": site.organisation,
        "materials": Material.objects.create(name=f"{name} film"),
        "labs": LabResult.objects.first().lab,
        "deliveries": Delivery.objects.create(event=Delivery.Event.TEST, webhook=hook, body="{}"),
        "statuses": StreamStatus.objects.get(stream=site.belt, quantity="mass"),
        "reprocessings": Reprocessing.objects.create(
            version=run.version, starts_at=MONDAY, reached=MONDAY, ends_at=now
        ),
    }
    return {kind: row.pk for kind, row in rows.items()}

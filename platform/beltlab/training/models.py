from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.accounts.tenancy import Record, TenantModel
from beltlab.registry.models import ModelVersion
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import quantity_choices
from estimators.learning.request import SEGMENTER, TrainingRequest
from estimators.particles.kind import PARTICLES

MOST_STEPS = 100_000
UPLOAD_NAME_LENGTH = 255
RECIPE_CHOICES = [
    ("auto", _("auto: the best we have")),
    ("paper", _("paper: the published method")),
]


def learnable_choices() -> list[tuple[str, StrOrPromise]]:
    """List what a run can learn: the quantities, and the two aids to particle size."""
    return [
        *quantity_choices(),
        (PARTICLES.name, _("Single particles")),
        (SEGMENTER, _("Outlines")),
    ]


class TrainingRun(TenantModel):
    PLANT = "stream__plant"

    class State(models.TextChoices):
        DRAFT = "draft", _("Draft")
        QUEUED = "queued", _("Queued")
        RUNNING = "running", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")
        CANCELLED = "cancelled", _("Cancelled")

    OPEN_STATES = (State.QUEUED, State.RUNNING)

    stream = models.ForeignKey(Stream, models.CASCADE, related_name="training_runs")
    quantity = models.CharField(_("what to learn"), max_length=10, choices=learnable_choices)
    recipe = models.CharField(max_length=20, choices=RECIPE_CHOICES, default="auto")
    material = models.ForeignKey(
        Material,
        models.PROTECT,
        null=True,
        blank=True,
        help_text=_("Empty for the one on the stream now."),
    )
    sisters = models.ManyToManyField(
        Stream,
        related_name="+",
        blank=True,
        help_text=_("Other streams, whose samples serve as a prior."),
    )
    since = models.DateField(_("samples from"), null=True, blank=True)
    until = models.DateField(_("up to and including"), null=True, blank=True)
    left_out = models.JSONField(default=list, blank=True, help_text="The ids of samples.")
    upload = models.FileField(
        max_length=255,
        blank=True,
        help_text=_("A zip of images with a labels file or, for outlines, masks, COCO or LabelMe."),
    )
    upload_name = models.CharField(
        max_length=UPLOAD_NAME_LENGTH, blank=True, help_text="Of the file that was sent."
    )
    seed = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MOST_STEPS)],
        help_text=_("For outlines. Empty for 300."),
    )
    augment = models.BooleanField(default=False, help_text=_("For the paper's particles: tenfold."))
    grid_search = models.BooleanField(
        default=False, help_text=_("For the paper's particles: 120 trainings.")
    )
    keeps_outliner = models.BooleanField(
        _("keep the live model's outlines"),
        default=False,
        help_text=_("For particle size: stay on its network and weights, even if there are newer."),
    )
    outliner = models.CharField(
        max_length=300, blank=True, help_text="The key of the one whose features it learns from."
    )
    started_by = models.CharField(max_length=255)
    created_at = models.DateTimeField(auto_now_add=True)
    offered = models.PositiveIntegerField(default=0, help_text="The samples that the stream had.")
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    progress_pct = models.PositiveSmallIntegerField(default=0)
    log = models.TextField(blank=True)
    message = models.TextField(blank=True)
    version = models.OneToOneField(ModelVersion, models.PROTECT, null=True, related_name="run")
    output = models.FileField(max_length=255, blank=True, help_text="Of outlines or particles.")
    report = models.FileField(max_length=255, blank=True)
    used_part = models.FileField(
        max_length=255, blank=True, help_text="What an upload's output put into the set-up."
    )
    replaced_part = models.FileField(max_length=255, blank=True, help_text="What it had before.")

    def __str__(self) -> str:
        return _("Training run {number}").format(number=self.pk)

    @property
    def is_open(self) -> bool:
        return self.state in self.OPEN_STATES

    @property
    def teaches(self) -> bool:
        """Whether it learns outlines from the stream's own frames."""
        return self.quantity == SEGMENTER and not self.upload

    @property
    def training_request(self) -> TrainingRequest:
        """Its options, as the estimators take them. Raises `BadInput` if they conflict."""
        return TrainingRequest(
            kind=self.quantity,
            recipe=self.recipe,
            seed=self.seed,
            steps=self.steps,
            augment=self.augment,
            grid_search=self.grid_search,
        )


class Teaching(Record):
    """What came of a run in which a stream taught itself its outlines."""

    PLANT = "run__stream__plant"

    run = models.OneToOneField(TrainingRun, models.CASCADE, related_name="teaching")
    weights = models.FileField(max_length=255, blank=True, help_text="Kept only if better.")
    earlier_weights = models.FileField(
        max_length=255, blank=True, help_text="The set-up's, which they were compared with."
    )
    figures = models.JSONField(help_text="The fields of `OutlineFigures`.")
    learnt_days = models.JSONField(help_text="In the plant's time zone.")
    checked_days = models.JSONField()
    learnt_corrections = models.PositiveIntegerField()

    @property
    def is_better(self) -> bool:
        return bool(self.weights)

    @property
    def is_in_use(self) -> bool:
        """Whether its weights are in the stream's set-up."""
        return self.is_better and self.run.stream.current_setup.outline_weights == self.weights


class CheckedFrame(Record):
    """A frame of a day that a teaching did not learn from, with three pictures of its outlines."""

    PLANT = "teaching__run__stream__plant"
    PICTURES = ("before", "after", "reference")

    teaching = models.ForeignKey(Teaching, models.CASCADE, related_name="checked_frames")
    captured_at = models.DateTimeField()
    is_corrected = models.BooleanField(help_text="Whether the reference has a person's changes.")
    error_before_pct = models.FloatField(help_text="One minus the area F1.")
    error_after_pct = models.FloatField()
    before = models.FileField(max_length=255)
    after = models.FileField(max_length=255)
    reference = models.FileField(max_length=255)


class Replay(Record):
    """How two versions' recipes would have done, had each learnt only from what came before.

    Versions of different outliners are compared out of fold instead.
    """

    PLANT = "challenger__stream__plant"

    challenger = models.ForeignKey(ModelVersion, models.CASCADE, related_name="replays")
    live = models.ForeignKey(ModelVersion, models.CASCADE, related_name="+")
    sample_errors = models.JSONField(help_text="Each sample's code, and the two errors on it.")


class Reprocessing(TenantModel):
    """A version's estimates for a period of the past. They stand beside those of record."""

    PLANT = "version__stream__plant"

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="reprocessings")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    started_by = models.CharField(max_length=255)
    reached = models.DateTimeField(help_text="The frames before this are done.")
    frames = models.PositiveIntegerField(default=0)
    failed = models.BooleanField(default=False)

    @property
    def is_under_way(self) -> bool:
        return not self.failed and self.reached < self.ends_at

"""What `beltlab.train` returns."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from beltlab.library.options import AnyPath, as_path
from beltlab.library.tables import Row
from estimators.errors import BadInput
from estimators.files.disk import write_file
from estimators.reports.content import ReportPart

if TYPE_CHECKING:
    import pandas

    from estimators.learning.training import OutOfFoldFigures
    from estimators.particles.training import ParticleFigures
    from estimators.psd.outlining.learning.figures import OutlineFigures


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class TrainedModel:
    """A model with its validation. Give it to `estimate` as `model`."""

    kind: str
    chose: str
    """What the recipe chose, in a few words."""
    figures: "OutOfFoldFigures | ParticleFigures | OutlineFigures"
    """How it did on samples that it had not seen."""
    log: tuple[str, ...]
    """What the command prints meanwhile, such as the rows that were left out."""
    data: bytes
    """The content of its model file."""
    model: Path | None = None
    report: Path | None = None
    """The two files, if they were written."""
    _labels: Path
    _training_files: frozenset[Path]
    _report_parts: tuple[ReportPart, ...]

    def save(self, out: AnyPath) -> "TrainedModel":
        """Write the model file, and its report beside it. Give the same model with their paths."""
        from beltlab.reports.training_report import training_report_html

        model = as_path("out", out)
        refuse_to_overwrite(model, self._training_files)
        report = model.with_name(f"{model.name}.html")
        title = f"{model.name}: {self.kind} from {self._labels.name}"
        html = training_report_html(title, self._report_parts)
        write_file(model, self.data)
        write_file(report, html)
        return replace(self, model=model, report=report)

    def as_json(self) -> dict[str, Any]:
        """Give what `beltlab train --json` prints."""
        model = str(self.model) if self.model else None
        report = str(self.report) if self.report else None
        return {"model": model, "report": report, "chose": self.chose, **asdict(self.figures)}

    def rows(self) -> list[Row]:
        """Give the figures as one row, so that the rows of several trainings make a table."""
        figures = {each.name: getattr(self.figures, each.name) for each in fields(self.figures)}
        return [{"kind": self.kind, "chose": self.chose, **figures}]

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.rows())

    def __repr__(self) -> str:
        return f"<TrainedModel for {self.kind}: {self.figures}>"

    def _repr_html_(self) -> str:
        from beltlab.library.notebook.training import training_html

        return training_html(f"{self.kind} from {self._labels.name}", self._report_parts, self.log)


def refuse_to_overwrite(out: Path, training_files: frozenset[Path]) -> None:
    if out.is_dir() or out.resolve() in training_files:
        raise BadInput(f"--out {out} would overwrite a folder or the training data.")

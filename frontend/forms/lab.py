"""A lab's files, and the results that it types in."""

from datetime import datetime
from typing import Any
from uuid import uuid4

from django import forms
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab.models import LabResult
from beltlab.lab_reader.files import read_typed
from beltlab.lab_reader.results import Reading, Rejected, Taken, Unclear
from beltlab.streams.models import Basis
from estimators.errors import BadInput
from estimators.sieving.curve import MAX_SIEVES
from frontend.forms.fields import Form, PlantField, TimeField

ANSWER = "answer:"
WASHED_SERIES_MM = (45, 31.5, 22.4, 16, 11.2, 8, 5.6, 4, 2, 1, 0.5, 0.063)


def _lab_field() -> forms.CharField:
    return forms.CharField(
        max_length=NAME_LENGTH,
        required=False,
        help_text=_("Empty for the plant's own."),
        widget=forms.TextInput(attrs={"list": "labs"}),
    )


class LabForm(Form):
    plant = forms.Field()
    file = forms.FileField(
        label=_("Drop the results here, or choose the file"),
        required=False,
        allow_empty_file=True,
        help_text=_("CSV, TSV, xlsx, xls, ods or AGS4, as the lab or the instrument saved it."),
        widget=forms.FileInput(attrs={"class": "drop"}),
    )
    pasted = forms.CharField(
        label=_("Or paste cells from a spreadsheet"),
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 3}),
    )
    lab = _lab_field()

    def __init__(self, plants: QuerySet[Plant], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["plant"] = PlantField(plants)

    def clean(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        pasted = given.pop("pasted", "")
        if bool(pasted.strip()) == (given.get("file") is not None):
            raise ValidationError(_("Either choose a file or paste cells."))
        return given | (
            {"file": ContentFile(pasted.encode(), "pasted.tsv")} if pasted.strip() else {}
        )


def answers_in(posted: QueryDict) -> dict[str, str]:
    """Those on the preview page, with the cell that has just been pointed at."""
    answers = {
        key.removeprefix(ANSWER): str(posted[key]).strip()
        for key in posted
        if key.startswith(ANSWER)
    }
    if posted.get("cell") and posted.get("role"):
        answers[f"cell:{posted['cell']}"] = str(posted["role"])
    rows = posted.getlist("leave_out")
    answers["leave_out"] = "all" if "all" in rows else ",".join(sorted(set(rows)))
    return {key: value for key, value in answers.items() if value and key != posted.get("forget")}


def _number(label: Any, required: bool = False, help_text: Any = "") -> forms.CharField:
    """As text: the reader of lab files makes the number, by the same rules."""
    widget = forms.TextInput(attrs={"inputmode": "decimal", "autocomplete": "off"})
    return forms.CharField(
        label=label, max_length=40, widget=widget, required=required, help_text=help_text
    )


class ResultForm(Form):
    """The values of one test. `reading` is there once the form is valid."""

    KIND = ""
    reading: Reading

    def table(self) -> list[list[str]]:
        """The values as a lab file would have them."""
        raise NotImplementedError

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.reading = read_typed(self.table())
        except Unclear as error:
            raise ValidationError(
                _("{text} Write it another way.").format(text=error.question.text)
            ) from None
        except Rejected as error:
            raise ValidationError([f"{p.column}: {p.message}" for p in error.problems]) from None
        except BadInput:
            raise ValidationError(_("Enter the result.")) from None


def _typed(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


class SieveForm(ResultForm):
    KIND = "sieve"
    template_name = "lab/worksheet.html"

    values = forms.ChoiceField(
        label=_("I have"),
        choices=[("retained", _("Grams on each sieve")), ("passing", _("Percent passing"))],
    )
    dry_g = _number(_("Dry mass before washing, g"))
    washed_g = _number(_("Dry mass after washing, g"), help_text=_("Empty if it was not washed."))
    pan_g = _number(_("Pan, g"))

    @property
    def sieves(self) -> list[tuple[str, str]]:
        """Each size with its value, and empty rows for further sieves."""
        if isinstance(self.data, QueryDict) and self.is_bound:
            rows = list(zip(self.data.getlist("sieve"), self.data.getlist("amount"), strict=False))
        else:
            rows = self.initial.get("sieves") or [(_typed(size), "") for size in WASHED_SERIES_MM]
        return [*[row for row in rows if any(row)][:MAX_SIEVES], ("", ""), ("", "")]

    def table(self) -> list[list[str]]:
        given = self.cleaned_data
        rows = [[size.strip(), value.strip()] for size, value in self.sieves if value.strip()]
        if any(not size for size, _ in rows):
            raise ValidationError(_("A value stands beside no sieve."))
        if not rows:
            raise ValidationError(_("Enter what is on the sieves."))
        if given["values"] == "passing":
            return [["sample", "Sieve, mm", "% passing"], *(["-", *row] for row in rows)]
        if not given["pan_g"]:
            raise ValidationError(_("Enter the pan's mass, even if it is 0."))
        header = ["sample", "Dry mass, g", "After washing, g", "Sieve, mm", "Retained, g"]
        masses = ["-", given["dry_g"], given["washed_g"]]
        return [header, *([*masses, *row] for row in (*rows, ["pan", given["pan_g"]]))]

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        sheet = result.workings
        points = sheet.get("retained_g") if "pan_g" in sheet else None
        shown = (
            points or list(zip(result.sieves_mm or (), result.passing_pct or (), strict=True))[::-1]
        )
        return {
            "values": "retained" if points else "passing",
            "sieves": [tuple(map(_typed, point)) for point in shown],
            **{name: _typed(sheet.get(name)) for name in ("dry_g", "washed_g", "pan_g")},
        }


class ScaleForm(ResultForm):
    KIND = "scale"

    mass = _number(_("Mass on the scale"), required=True)
    tare = _number(_("Tare"), help_text=_("Empty if the mass is net."))
    unit = forms.ChoiceField(choices=[(unit, unit) for unit in ("g", "kg", "t")])
    basis = forms.ChoiceField(label=_("It was weighed"), choices=Basis.choices)
    moisture = _number(
        "Moisture, % of the wet mass", help_text=_("It converts between wet and dry.")
    )

    def table(self) -> list[list[str]]:
        given = self.cleaned_data
        header = [
            "sample",
            "Gross" if given["tare"] else "Net",
            "Tare",
            "unit",
            "basis",
            "Moisture %",
        ]
        return [
            header,
            ["-", *(given[name] for name in ("mass", "tare", "unit", "basis", "moisture"))],
        ]

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        return {
            "mass": _typed(result.mass_g),
            "basis": result.basis,
            "moisture": _typed(result.moisture_pct),
        }


class SpectroForm(ResultForm):
    KIND = "spectro"

    burns = forms.CharField(
        label=_("Copper"),
        max_length=400,
        help_text=_(
            "One value, or several burns with spaces between them. <0.01 is below the limit."
        ),
    )
    unit = forms.ChoiceField(choices=[("%", "% Cu"), ("ppm", "ppm Cu")])

    def table(self) -> list[list[str]]:
        burns = (
            self.cleaned_data["burns"]
            .replace("< ", "<")
            .replace(", ", " ")
            .replace(";", " ")
            .split()
        )
        return [["sample", f"Copper {self.cleaned_data['unit']}"], *(["-", burn] for burn in burns)]

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        if "Cu" in result.below_pct:
            return {"burns": f"<{_typed(result.below_pct['Cu']) or 'LOD'}"}
        burns = result.workings.get("burns_pct") or [result.elements_pct["Cu"]]
        return {"burns": " ".join(map(_typed, burns))}


RESULT_FORMS: dict[str, type[ResultForm]] = {
    form.KIND: form for form in (SieveForm, ScaleForm, SpectroForm)
}


class SampleForm(Form):
    """Whose result is being typed in."""

    sample = forms.CharField(
        label=_("Sample code"),
        max_length=CODE_LENGTH,
        widget=forms.TextInput(attrs={"list": "waiting", "autofocus": True}),
    )
    sampled_at = TimeField(
        label=_("Sampled at"),
        help_text=_("The plant's time. Needed only if no photo has the code."),
    )
    stream = forms.ChoiceField(label=_("Sampled from"), required=False)
    lab = _lab_field()
    check_standard = forms.BooleanField(label=_("It is a check standard"), required=False)
    key = forms.UUIDField(initial=uuid4, widget=forms.HiddenInput)

    def __init__(self, belts: list[str], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["stream"] = forms.ChoiceField(
            label=_("Sampled from"), choices=[(b, b) for b in belts]
        )
        if len(belts) < 2:
            del self.fields["stream"]

    def circumstances(self) -> dict[str, Any]:
        given = self.cleaned_data
        time: datetime | None = given["sampled_at"]
        return {
            "sample": tidy_code(given["sample"]),
            "row": None,
            "taken": time and Taken(time, 1 if time.second else 60),
            "stream": given.get("stream", ""),
            "check_standard": given["check_standard"],
        }


class ReasonForm(Form):
    reason = forms.CharField(max_length=1000, help_text=_("It stays on record, with your name."))

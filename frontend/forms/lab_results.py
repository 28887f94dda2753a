"""The lab results that are typed in.

Each form writes its values as a small table, which the reader of lab files then reads. So a typed
result and a file are checked by the same rules.
"""

from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.lab.models import LabResult
from beltlab.lab_reader.files import read_typed
from beltlab.lab_reader.results import Reading, Rejected, Unclear
from beltlab.streams.models import Basis
from estimators.errors import BadInput
from estimators.quantity import LabTest
from estimators.sieving.curve import MAX_SIEVES
from frontend.forms.fields import PageForm

WASHED_SERIES_MM = (45, 31.5, 22.4, 16, 11.2, 8, 5.6, 4, 2, 1, 0.5, 0.063)
SPARE_SIEVE_ROWS = 2
NO_CODE = "-"
"""Stands for the sample's code in a table. The real one is typed into another form."""


def _number_field(
    label: StrOrPromise, required: bool = False, help_text: StrOrPromise = ""
) -> forms.CharField:
    """Make a field that keeps its number as text, for the reader of lab files."""
    widget = forms.TextInput(attrs={"inputmode": "decimal", "autocomplete": "off"})
    return forms.CharField(
        label=label, max_length=40, widget=widget, required=required, help_text=help_text
    )


def _as_text(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


class ResultForm(PageForm):
    """The values of one test."""

    title: StrOrPromise
    reading: Reading
    """What the values come to. It is set once the form is valid."""

    def table(self) -> list[list[str]]:
        """Write the values as a lab file would have them, with a header."""
        raise NotImplementedError

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        """Give the form's initial values for correcting a stored result."""
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.reading = read_typed(self.table())
        except Unclear as error:
            message = _("{text} Write it another way.").format(text=error.question.text)
            raise ValidationError(message) from None
        except Rejected as error:
            messages = [f"{problem.column}: {problem.message}" for problem in error.problems]
            raise ValidationError(messages) from None
        except BadInput:
            raise ValidationError(_("Enter the result.")) from None


class WorksheetRow(NamedTuple):
    """One sieve, as it is typed."""

    size: str
    """In mm."""
    amount: str
    """Grams retained, or percent passing."""


class SieveForm(ResultForm):
    title = _("Sieve worksheet")
    template_name = "lab/worksheet.html"

    values = forms.ChoiceField(
        label=_("I have"),
        choices=[("retained", _("Grams on each sieve")), ("passing", _("Percent passing"))],
    )
    dry_g = _number_field(_("Dry mass before washing, g"))
    washed_g = _number_field(
        _("Dry mass after washing, g"), help_text=_("Empty if it was not washed.")
    )
    pan_g = _number_field(_("Pan, g"))

    @property
    def sieves(self) -> list[WorksheetRow]:
        """The worksheet's rows, and empty ones for further sieves."""
        if isinstance(self.data, QueryDict) and self.is_bound:
            posted = zip(self.data.getlist("sieve"), self.data.getlist("amount"), strict=False)
            rows = [WorksheetRow(size, amount) for size, amount in posted]
        elif self.initial.get("sieves"):
            rows = self.initial["sieves"]
        else:
            rows = [WorksheetRow(_as_text(size_mm), "") for size_mm in WASHED_SERIES_MM]
        used = [row for row in rows if row.size or row.amount]
        spare = [WorksheetRow("", "")] * SPARE_SIEVE_ROWS
        return used[:MAX_SIEVES] + spare

    def table(self) -> list[list[str]]:
        given = self.cleaned_data
        rows = self._rows_with_amounts()
        if given["values"] == "passing":
            table = [["sample", "Sieve, mm", "% passing"]]
            for row in rows:
                table.append([NO_CODE, row.size, row.amount])
            return table

        if not given["pan_g"]:
            raise ValidationError(_("Enter the pan's mass, even if it is 0."))
        rows.append(WorksheetRow("pan", given["pan_g"]))
        table = [["sample", "Dry mass, g", "After washing, g", "Sieve, mm", "Retained, g"]]
        for row in rows:
            table.append([NO_CODE, given["dry_g"], given["washed_g"], row.size, row.amount])
        return table

    def _rows_with_amounts(self) -> list[WorksheetRow]:
        stripped = [WorksheetRow(row.size.strip(), row.amount.strip()) for row in self.sieves]
        rows = [row for row in stripped if row.amount]
        if any(not row.size for row in rows):
            raise ValidationError(_("A value stands beside no sieve."))
        if not rows:
            raise ValidationError(_("Enter what is on the sieves."))
        return rows

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        workings = result.workings
        if "pan_g" in workings and workings.get("retained_g"):
            values = "retained"
            points = workings["retained_g"]
        else:
            values = "passing"
            points = list(zip(result.sieves_mm or (), result.passing_pct or (), strict=True))
            # A worksheet starts at the coarsest sieve.
            points.reverse()
        return {
            "values": values,
            "sieves": [WorksheetRow(_as_text(size), _as_text(amount)) for size, amount in points],
            "dry_g": _as_text(workings.get("dry_g")),
            "washed_g": _as_text(workings.get("washed_g")),
            "pan_g": _as_text(workings.get("pan_g")),
        }

    @classmethod
    def initial_like(cls, result: LabResult) -> dict[str, Any]:
        """Give the initial values of an empty worksheet with the sieves of a stored result."""
        earlier = cls.initial_for(result)
        sieves = [WorksheetRow(row.size, "") for row in earlier["sieves"]]
        return {"values": earlier["values"], "sieves": sieves}


class ScaleForm(ResultForm):
    title = _("Scale result")

    mass = _number_field(_("Mass on the scale"), required=True)
    tare = _number_field(_("Tare"), help_text=_("Empty if the mass is net."))
    unit = forms.ChoiceField(choices=[(unit, unit) for unit in ("g", "kg", "t")])
    basis = forms.ChoiceField(label=_("It was weighed"), choices=Basis.choices)
    moisture = _number_field(
        _("Moisture, % of the wet mass"), help_text=_("It converts between wet and dry.")
    )

    def table(self) -> list[list[str]]:
        given = self.cleaned_data
        mass_heading = "Gross" if given["tare"] else "Net"
        header = ["sample", mass_heading, "Tare", "unit", "basis", "Moisture %"]
        values = [given[name] for name in ("mass", "tare", "unit", "basis", "moisture")]
        return [header, [NO_CODE, *values]]

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        return {
            "mass": _as_text(result.mass_g),
            "basis": result.basis,
            "moisture": _as_text(result.moisture_pct),
        }


class SpectroForm(ResultForm):
    """A spectrograph's burns. They are of copper, which the reader of lab files asks of each."""

    title = _("Spectrograph result")

    burns = forms.CharField(
        label=_("Copper"),
        max_length=400,
        help_text=_(
            "One value, or several burns with spaces between them. <0.01 is below the limit."
        ),
    )
    unit = forms.ChoiceField(choices=[("%", "% Cu"), ("ppm", "ppm Cu")])

    def table(self) -> list[list[str]]:
        text = self.cleaned_data["burns"].replace("< ", "<")
        # A comma without a space after it is a decimal comma.
        text = text.replace(", ", " ").replace(";", " ")
        table = [["sample", f"Copper {self.cleaned_data['unit']}"]]
        for burn in text.split():
            table.append([NO_CODE, burn])
        return table

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        if "Cu" in result.below_pct:
            limit = _as_text(result.below_pct["Cu"]) or "LOD"
            return {"burns": f"<{limit}"}
        burns_pct = result.workings.get("burns_pct") or [result.elements_pct["Cu"]]
        return {"burns": " ".join(_as_text(burn_pct) for burn_pct in burns_pct)}


RESULT_FORMS: dict[str, type[ResultForm]] = {
    LabTest.SIEVE: SieveForm,
    LabTest.SCALE: ScaleForm,
    LabTest.SPECTRO: SpectroForm,
}

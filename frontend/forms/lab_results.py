"""The lab results that are typed in. They pass the same checks as those of a file."""

from statistics import fmean
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS, ValidationError
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.lab.models import LabResult
from beltlab.lab_reader import sense
from beltlab.lab_reader.results import Reading
from beltlab.streams.models import Basis
from estimators.errors import BadInput
from estimators.quantity import LabTest
from estimators.sieving.curve import SIEVE_RANGE_MM, Curve, sieve_series
from estimators.sieving.worksheet import Worksheet
from frontend.forms.fields import DecimalField, PageForm, beyond_doubt, read_number

WASHED_SERIES_MM = (45, 31.5, 22.4, 16, 11.2, 8, 5.6, 4, 2, 1, 0.5, 0.063)
SPARE_SIEVE_ROWS = 2
NO_CODE = "-"
"""Stands for the sample's code, which is typed into another form."""
UNKNOWN_LIMITS = ("", "LOD", "LOQ")
"""What may follow a < in place of a number."""


def _number_widget() -> forms.TextInput:
    return forms.TextInput(attrs={"inputmode": "decimal", "autocomplete": "off"})


def _number_field(label: StrOrPromise, required: bool = False, **options: Any) -> DecimalField:
    return DecimalField(label=label, required=required, widget=_number_widget(), **options)


def _number_in(text: str, place: StrOrPromise, at_most: float | None = None) -> float:
    """Read a number that has no field of its own, and so must say where it stands."""
    try:
        number = read_number(text, at_most)
    except ValidationError as error:
        raise ValidationError(f"{place}: {error.messages[0]}") from None
    assert number is not None
    return number


class ResultForm(PageForm):
    """The values of one test."""

    title: StrOrPromise
    reading: Reading
    """What the values come to. It is set once the form is valid."""

    def read(self) -> Reading:
        """Work the result out from the cleaned fields. Raises `BadInput` or `ValidationError`."""
        raise NotImplementedError

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        """Give the values that, saved unchanged, would say again what a stored result says."""
        raise NotImplementedError

    def clean(self) -> None:
        if self.errors:
            return
        try:
            self.reading = self.read()
        except BadInput as error:
            raise ValidationError(str(error)) from None

    @property
    def complaints(self) -> list[str]:
        """What is wrong with the values so far. A field that is still empty is no fault yet."""
        complaints = []
        for name, errors in self.errors.items():
            if name == NON_FIELD_ERRORS:
                complaints += [str(error) for error in errors]
            elif not self.has_error(name, "required"):
                complaints += [f"{self[name].label}: {error}" for error in errors]
        return complaints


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
    pan_g = forms.CharField(label=_("Pan, g"), required=False, widget=_number_widget())
    """Read like the sieves, once the dry mass is known."""

    @property
    def sieves(self) -> list[WorksheetRow]:
        """The worksheet's rows, and empty ones for further sieves."""
        if isinstance(self.data, QueryDict) and self.is_bound:
            posted = zip(self.data.getlist("sieve"), self.data.getlist("amount"), strict=False)
            rows = [WorksheetRow(size.strip(), amount.strip()) for size, amount in posted]
        elif self.initial.get("sieves"):
            rows = self.initial["sieves"]
        else:
            rows = [WorksheetRow(beyond_doubt(size_mm), "") for size_mm in WASHED_SERIES_MM]
        used = [row for row in rows if row.size or row.amount]
        spare = [WorksheetRow("", "")] * SPARE_SIEVE_ROWS
        return used + spare

    def read(self) -> Reading:
        if self.cleaned_data["values"] == "passing":
            return self._read_passing()
        return self._read_retained()

    def _read_passing(self) -> Reading:
        given = self.cleaned_data
        if given["dry_g"] is not None or given["washed_g"] is not None or given["pan_g"]:
            raise ValidationError(
                _("Masses do not go with percent passing. Empty them, or choose grams.")
            )
        curve = Curve.checked(self._amounts_by_size(at_most=100).items())
        return Reading(NO_CODE, LabTest.SIEVE, curve=curve)

    def _read_retained(self) -> Reading:
        given = self.cleaned_data
        dry_g = given["dry_g"]
        washed_g = given["washed_g"]
        # No sieve holds more than the whole sample, which settles most doubts about 12,345.
        retained_g = self._amounts_by_size(at_most=dry_g)
        if not given["pan_g"]:
            raise ValidationError(_("Enter the pan's mass, even if it is 0."))
        pan_g = _number_in(given["pan_g"], _("Pan"), at_most=dry_g)
        if 0 in (dry_g, washed_g):
            raise ValidationError(_("A dry mass cannot be 0. Leave it empty if it is not known."))
        for mass_g in (*retained_g.values(), pan_g, dry_g or 0, washed_g or 0):
            sense.checked_mass_g(mass_g)
        sheet = Worksheet(retained_g, pan_g, dry_g, washed_g)
        return Reading(
            NO_CODE, LabTest.SIEVE, curve=sheet.curve, workings=sheet.as_json(), invalid=sheet.fault
        )

    def _amounts_by_size(self, at_most: float | None) -> dict[float, float]:
        rows = [row for row in self.sieves if row.amount]
        if any(not row.size for row in rows):
            raise ValidationError(_("A value stands beside no sieve."))
        if not rows:
            raise ValidationError(_("Enter what is on the sieves."))
        sizes_mm = []
        amounts = []
        for row in rows:
            place = _("Sieve {size}").format(size=row.size)
            sizes_mm.append(_number_in(row.size, place, at_most=SIEVE_RANGE_MM[1]))
            amounts.append(_number_in(row.amount, place, at_most))
        sieve_series(sizes_mm)  # Refuses a sieve that is there twice.
        return dict(zip(sizes_mm, amounts, strict=True))

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        sheet = _worksheet_behind(result)
        if sheet is None:
            points = zip(result.sieves_mm or (), result.passing_pct or (), strict=True)
            return {"values": "passing", "sieves": _as_rows(dict(points))}
        return {
            "values": "retained",
            "sieves": _as_rows(dict(sheet.retained_g)),
            "dry_g": sheet.dry_g,
            "washed_g": sheet.washed_g,
            "pan_g": beyond_doubt(sheet.pan_g or 0),
        }

    @classmethod
    def initial_like(cls, result: LabResult) -> dict[str, Any]:
        """Give the initial values of an empty worksheet with the sieves of a stored result."""
        earlier = cls.initial_for(result)
        sieves = [WorksheetRow(row.size, "") for row in earlier["sieves"]]
        return {"values": earlier["values"], "sieves": sieves}


def _worksheet_behind(result: LabResult) -> Worksheet | None:
    """Give the stored masses, unless the curve is the lab's own and does not follow from them."""
    workings = result.workings
    if "pan_g" not in workings or not workings.get("retained_g"):
        return None
    retained_g = dict(workings["retained_g"])
    sheet = Worksheet(
        retained_g, workings["pan_g"], workings.get("dry_g"), workings.get("washed_g")
    )
    return sheet if sheet.curve == result.curve else None


def _as_rows(amounts_by_size: dict[float, float]) -> list[WorksheetRow]:
    coarsest_first = sorted(amounts_by_size.items(), reverse=True)
    return [WorksheetRow(beyond_doubt(mm), beyond_doubt(amount)) for mm, amount in coarsest_first]


class ScaleForm(ResultForm):
    title = _("Scale result")

    mass = _number_field(_("Mass on the scale"), required=True)
    tare = _number_field(_("Tare"), help_text=_("Empty if the mass is net."))
    unit = forms.ChoiceField(choices=[(unit, unit) for unit in ("g", "kg", "t")])
    basis = forms.ChoiceField(
        label=_("It was weighed"),
        choices=[*Basis.choices, ("", _("As the stream reports it"))],
        initial=Basis.WET,
        required=False,
    )
    moisture = _number_field(
        _("Moisture, % of the wet mass"),
        help_text=_("It converts between wet and dry."),
        max_value=100,
    )

    def read(self) -> Reading:
        given = self.cleaned_data
        grams_a_unit = sense.GRAMS_IN[given["unit"]]
        mass_g = sense.checked_mass_g(given["mass"] * grams_a_unit)
        workings = {}
        if given["tare"] is not None:
            tare_g = sense.checked_mass_g(given["tare"] * grams_a_unit)
            workings = {"gross_g": mass_g, "tare_g": tare_g}
            mass_g = sense.checked_mass_g(mass_g - tare_g)

        moisture_pct = given["moisture"]
        if moisture_pct is not None:
            sense.checked_moisture_pct(moisture_pct)
            if not given["basis"]:
                raise ValidationError(_("With a moisture, say whether it was weighed wet or dry."))
        return Reading(
            NO_CODE,
            LabTest.SCALE,
            mass_g=mass_g,
            basis=given["basis"],
            moisture_pct=moisture_pct,
            workings=workings,
        )

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        return {"mass": result.mass_g, "basis": result.basis, "moisture": result.moisture_pct}


class SpectroForm(ResultForm):
    """A spectrograph's burns, which are of copper."""

    title = _("Spectrograph result")

    burns = forms.CharField(
        label=_("Copper"),
        max_length=400,
        help_text=_(
            "One value, or several burns with spaces between them. <0.01 is below the limit."
        ),
    )
    unit = forms.ChoiceField(choices=[("%", "% Cu"), ("ppm", "ppm Cu")])

    def read(self) -> Reading:
        text = self.cleaned_data["burns"].replace("< ", "<")
        # A comma without a space after it is a decimal comma.
        burns = text.replace(", ", " ").replace(";", " ").split()
        if not burns:
            raise ValidationError(_("Enter the result."))
        limits = [burn.removeprefix("<") for burn in burns if burn.startswith("<")]
        if not limits:
            return self._read_contents(burns)
        if len(limits) < len(burns):
            raise ValidationError(_("Some of these burns are below the limit and some are not."))
        numbers = [limit for limit in limits if limit.upper() not in UNKNOWN_LIMITS]
        limit_pct = max((self._content_pct(number) for number in numbers), default=None)
        return Reading(NO_CODE, LabTest.SPECTRO, below_pct={"Cu": limit_pct})

    def _read_contents(self, burns: list[str]) -> Reading:
        burns_pct = [self._content_pct(burn) for burn in burns]
        sense.check_burns(burns_pct)
        copper_pct = sense.checked_content_pct(fmean(burns_pct))
        workings = {"burns_pct": burns_pct} if len(burns_pct) > 1 else {}
        return Reading(NO_CODE, LabTest.SPECTRO, elements_pct={"Cu": copper_pct}, workings=workings)

    def _content_pct(self, text: str) -> float:
        unit = "ppm" if self.cleaned_data["unit"] == "ppm" else "pct"
        percent_a_unit = sense.PERCENT_IN[unit]
        number = _number_in(text, text, at_most=100 / percent_a_unit)
        return sense.checked_content_pct(number * percent_a_unit)

    @classmethod
    def initial_for(cls, result: LabResult) -> dict[str, Any]:
        if "Cu" in result.below_pct:
            limit_pct = result.below_pct["Cu"]
            return {"burns": f"<{beyond_doubt(limit_pct, 100) if limit_pct else 'LOD'}"}
        burns_pct = result.workings.get("burns_pct") or [result.elements_pct["Cu"]]
        return {"burns": " ".join(beyond_doubt(burn_pct, 100) for burn_pct in burns_pct)}


RESULT_FORMS: dict[str, type[ResultForm]] = {
    LabTest.SIEVE: SieveForm,
    LabTest.SCALE: ScaleForm,
    LabTest.SPECTRO: SpectroForm,
}

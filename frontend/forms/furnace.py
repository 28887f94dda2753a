"""The grade that a melt aims at, and the cabinet's reference piece."""

from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import NAME_LENGTH
from beltlab.products.limits import Limit
from beltlab.products.presets import GRADES, quantity_of_preset
from estimators.quantity import Quantity
from frontend.forms.fields import PageForm, PercentField
from frontend.forms.products import limit_between
from frontend.forms.uploads import FaceForm


class TargetGrade(NamedTuple):
    name: str
    limit: Limit


class TargetGradeForm(PageForm):
    """A preset grade of the stream's content, or limits that are typed in, which go before it."""

    grade = forms.Field()  # Made in `__init__`. This keeps its place.
    low = PercentField(required=False)
    high = PercentField(required=False)

    def __init__(self, content: Quantity, query: QueryDict) -> None:
        query = query.copy()
        if query.get("low", "").strip() or query.get("high", "").strip():
            query["grade"] = ""
        super().__init__(query)
        choices: list[tuple[str, Any]] = [("", _("The running batch's, or the limits below"))]
        for name, limit in GRADES.items():
            if quantity_of_preset([limit]) == content:
                choices.append((name, f"{name}: {limit.low_pct:g} to {limit.high_pct:g} %"))
        self.fields["grade"] = forms.ChoiceField(
            label=_("Target grade"), required=False, choices=choices
        )
        self.fields["low"].label = _("At least, {unit}").format(unit=content.unit)
        self.fields["high"].label = _("At most, {unit}").format(unit=content.unit)

    def clean(self) -> None:
        low_pct = self.cleaned_data.get("low")
        high_pct = self.cleaned_data.get("high")
        is_typed = low_pct is not None or high_pct is not None
        if is_typed and limit_between(low_pct, high_pct) == Limit(None, 0, 100):
            raise ValidationError(_("Any material would meet this. Give at least one limit."))

    def target(self) -> TargetGrade | None:
        """Give a valid form's grade, or None if the choice is left to the running batch."""
        given = self.cleaned_data
        if given["grade"]:
            return TargetGrade(given["grade"], GRADES[given["grade"]])
        if given["low"] is None and given["high"] is None:
            return None
        typed = limit_between(given["low"], given["high"])
        # They may have been typed the wrong way round.
        low_pct, high_pct = sorted([typed.low_pct, typed.high_pct])
        return TargetGrade(gettext("the limits"), Limit(None, low_pct, high_pct))


class ReferencePieceForm(PageForm):
    name = forms.CharField(
        label=_("Name of the piece"),
        max_length=NAME_LENGTH,
        help_text=_("As it is marked. The name of the piece in use corrects its content."),
    )
    content_pct = PercentField()

    def __init__(self, content: Quantity, posted: QueryDict | None) -> None:
        super().__init__(posted)
        self.fields["content_pct"].label = _("Its content by the lab, {unit}").format(
            unit=content.unit
        )


class CheckForm(PageForm):
    reference = forms.FileField(
        label=_("Take or drop a photo of the reference piece"),
        allow_empty_file=True,
        widget=FaceForm.base_fields["photo"].widget,
    )

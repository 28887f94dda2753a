"""A short table to fill in, whose empty rows do not count. `parts/rows.html` shows it."""

from collections.abc import Mapping, Sequence
from typing import Any

from django import forms
from django.http import HttpRequest


class RowFormSet(forms.BaseFormSet[forms.Form]):
    def add_prefix(self, index: int | str) -> str:
        """Name the fields "0-name", "1-name" and so on. A page has only one such table."""
        return str(index)

    def add_fields(self, form: forms.Form, index: int | None) -> None:
        """Label each field for screen readers, since only its column has a visible label."""
        super().add_fields(form, index)
        if index is None:
            return
        for field in form.fields.values():
            field.widget.attrs["aria-label"] = f"{field.label} {index + 1}"

    @property
    def filled_rows(self) -> list[dict[str, Any]]:
        """The cleaned data of the rows that are not empty."""
        return [form.cleaned_data for form in self.forms if form.cleaned_data]


def row_formset(
    form_class: type[forms.Form],
    request: HttpRequest,
    initial: Sequence[Mapping[str, Any]],
    row_count: int,
) -> RowFormSet:
    """Make a table of `row_count` rows: the posted ones, or else `initial` and empty ones."""
    formset_class = forms.formset_factory(
        form_class, formset=RowFormSet, extra=row_count, max_num=row_count
    )
    if request.method != "POST":
        return formset_class(initial=initial)
    # The number of rows is ours to say, so the page has no management form.
    posted = request.POST.copy()
    posted["form-TOTAL_FORMS"] = str(row_count)
    # With no initial rows, Django skips a row only if it is empty.
    posted["form-INITIAL_FORMS"] = "0"
    return formset_class(posted)

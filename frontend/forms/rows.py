"""A short table to fill in, whose empty rows do not count."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import HttpRequest


class Rows:
    """For `parts/rows.html`."""

    def __init__(
        self,
        form: type[forms.Form],
        request: HttpRequest,
        initial: Sequence[dict[str, Any]],
        count: int,
    ) -> None:
        options: dict[str, Any] = {"use_required_attribute": False}
        if request.method == "POST":
            # No initial values here, so that a row is unchanged only if it is empty.
            self.forms = [
                form(request.POST, prefix=str(n), empty_permitted=True, **options)
                for n in range(count)
            ]
        else:
            rows = [*initial, *[{}] * (count - len(initial))]
            self.forms = [form(prefix=str(n), initial=row, **options) for n, row in enumerate(rows)]
        for number, row in enumerate(self.forms, 1):
            for field in row.fields.values():
                field.widget.attrs["aria-label"] = f"{field.label} {number}"

    def is_valid(self) -> bool:
        return all(form.is_valid() for form in self.forms)

    @property
    def filled(self) -> list[dict[str, Any]]:
        return [form.cleaned_data for form in self.forms if form.cleaned_data]

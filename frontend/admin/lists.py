"""A list of the admin as the pages show one: its filters, columns and rows."""

from copy import copy
from typing import Any, NamedTuple

from django import forms
from django.contrib.admin import ModelAdmin
from django.contrib.admin.views.main import ORDER_VAR, SEARCH_VAR
from django.core.paginator import Page
from django.http import HttpRequest, QueryDict
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.badges import Badge
from frontend.forms.fields import PageForm

Filters = dict[str, forms.Field]
"""A list's filters, by the lookup that each stands for."""


class Heading(NamedTuple):
    words: str
    order: str
    """What a click on it orders the list by. Empty if it cannot."""
    direction: str
    """`aria-sort`, if the list is in its order."""


class Cell(NamedTuple):
    heading: str
    content: object


class ShownList(NamedTuple):
    form: PageForm
    headings: list[Heading]
    page: Page[Any]
    rows: list[list[Cell]]
    is_filtered: bool


def choice_filter(label: StrOrPromise, choices: Any) -> forms.Field:
    return forms.ChoiceField(label=label, required=False, choices=[("", _("All")), *choices])


def pill(badge: Badge) -> str:
    return format_html('<span class="verdict {}">{}</span>', badge.style, badge.words)


def link(address: str, words: object) -> str:
    return format_html('<a href="{}">{}</a>', address, words)


def shown_list(admin: ModelAdmin[Any], request: HttpRequest, filters: Filters) -> ShownList:
    """Search, filter, order and page the rows. Each of `list_display` is a method of `admin`."""
    form = PageForm(request.GET)
    form.fields[SEARCH_VAR] = forms.CharField(label=_("Search"), required=False)
    form.fields |= filters
    form.full_clean()
    chosen = {name: request.GET[name] for name, value in form.cleaned_data.items() if value}
    order = request.GET.get(ORDER_VAR, "")

    # Django would take any other parameter for a lookup, and fail on it.
    checked_request = copy(request)
    query = QueryDict(mutable=True)
    query.update(chosen | {ORDER_VAR: order})
    checked_request.GET = query  # type: ignore[assignment]
    found = admin.get_changelist_instance(checked_request)
    page = found.paginator.get_page(request.GET.get("page"))

    columns = [getattr(admin, str(name)) for name in admin.list_display]
    headings = [_heading(column, number, order) for number, column in enumerate(columns)]
    rows = [[Cell(column.short_description, column(row)) for column in columns] for row in page]
    return ShownList(form, headings, page, rows, is_filtered=bool(chosen))


def _heading(column: Any, number: int, order: str) -> Heading:
    words = column.short_description
    if not hasattr(column, "admin_order_field"):
        return Heading(words, "", "")
    upwards = str(number)
    downwards = f"-{number}"
    if order == upwards:
        return Heading(words, downwards, "ascending")
    if order == downwards:
        return Heading(words, upwards, "descending")
    return Heading(words, upwards, "")

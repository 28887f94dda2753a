"""Products and their limits."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.products.limits import Limit
from beltlab.products.presets import PRESETS, quantity_of_preset
from beltlab.products.versions import check_name_is_free, write_limits
from beltlab.products.visibility import visible_products
from beltlab.reports.cells import exact, words
from beltlab.reports.documents import ReportTable, text_column
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import Product, ProductVersion
from estimators.errors import BadInput
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from frontend.contents import content_names, contents_in_words
from frontend.documents import download_table
from frontend.forms.products import (
    BandForm,
    EnvelopeForm,
    GradeForm,
    ProductForm,
    limit_between,
)
from frontend.forms.rows import RowFormSet, row_formset
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale

LEAST_SIEVE_ROWS = 14
SPARE_SIEVE_ROWS = 3


@page
def products(request: HttpRequest, access: Access) -> HttpResponseBase:
    newest_first = Prefetch("versions", ProductVersion.objects.order_by("-number"))
    products = visible_products(access).prefetch_related(newest_first)
    extension = request.GET.get("format", "")
    if extension in FORMATS:
        return download_table(access, _("Products"), _limits_table(products), extension)
    context = {
        "products": [product for product in products if not product.retired_at],
        "retired": [product for product in products if product.retired_at],
        "presets": PRESETS,
        "contents": content_names(),
        "contents_in_words": contents_in_words(),
        "may_write": access.may_anywhere(Action.CONFIGURE),
    }
    return render(request, "products.html", context)


def _limits_table(products: Iterable[Product]) -> ReportTable:
    columns = [
        text_column(_("Product")),
        text_column(_("Version")),
        text_column(_("Sieve, mm")),
        text_column(_("At least, %")),
        text_column(_("At most, %")),
        text_column(_("Source")),
        text_column(_("Largest size, mm")),
    ]
    rows = []
    for product in products:
        for version in product.versions.all():
            # A version with only a largest size still gets a row.
            bands = version.bands or [[None, None, None]]
            for sieve_mm, low_pct, high_pct in bands:
                row = [
                    words(product),
                    exact(version.number),
                    exact(sieve_mm),
                    exact(low_pct),
                    exact(high_pct),
                    words(version.source),
                    exact(version.largest_mm),
                ]
                rows.append(row)
    return ReportTable("limits", _("Limits"), columns, rows)


@dataclass(frozen=True)
class ProductDraft:
    """What the form for a product starts out with."""

    name: str
    quantity: Quantity
    limits: list[Limit] = field(default_factory=list)
    source: str = ""
    largest_mm: float | None = None


@page
def product(request: HttpRequest, access: Access, pk: int | None = None) -> HttpResponse:
    """Write a new product or, given its id, a new version of one."""
    latest = None
    if pk is not None:
        latest = get_object_or_404(visible_products(access), pk=pk).versions.latest("number")
    access.require_anywhere(Action.CONFIGURE)
    draft = _draft_from_version(latest) if latest else _draft_from_query(request)

    form_class = ProductForm if draft.quantity.is_content else EnvelopeForm
    initial = {"name": draft.name, "source": draft.source, "largest_mm": draft.largest_mm}
    form = form_class(request.POST or None, initial=initial)
    form.fields["name"].disabled = latest is not None
    refuse_if_stale(request, form, draft.limits)
    rows = _limit_rows(request, draft)
    if form.is_valid() and rows.is_valid():
        limits = [limit_between(**row) for row in rows.filled_rows]
        try:
            if latest is None:
                check_name_is_free(form.cleaned_data["name"])
            version = write_limits(
                quantity=draft.quantity, limits=limits, access=access, **form.cleaned_data
            )
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            message = _("{product} holds for the batches that start from now.")
            messages.success(request, message.format(product=version))
            return redirect("products")
    context = {"form": form, "rows": rows, "is_new": latest is None, "quantity": draft.quantity}
    return render(request, "product.html", context)


def _draft_from_version(version: ProductVersion) -> ProductDraft:
    return ProductDraft(
        name=version.product.name,
        quantity=QUANTITIES[version.product.quantity],
        limits=version.limits,
        source=version.source,
        largest_mm=version.largest_mm,
    )


def _draft_from_query(request: HttpRequest) -> ProductDraft:
    """Start from the preset or the quantity that the query names, or else an empty envelope."""
    name = request.GET.get("preset", "")
    if name in PRESETS:
        limits, source = PRESETS[name]
        return ProductDraft(name, quantity_of_preset(limits), limits, source)
    quantity = QUANTITIES.get(request.GET.get("quantity", ""))
    # No product limits a mass.
    if quantity is None or quantity.is_mass:
        quantity = PSD
    return ProductDraft(name, quantity)


def _limit_rows(request: HttpRequest, draft: ProductDraft) -> RowFormSet:
    """Make the table of limits: one row for a content, and one for each sieve of a curve."""
    initial = [limit._asdict() for limit in draft.limits]
    if draft.quantity.is_content:
        return row_formset(GradeForm, request, initial, row_count=1)
    row_count = max(LEAST_SIEVE_ROWS, len(draft.limits) + SPARE_SIEVE_ROWS)
    return row_formset(BandForm, request, initial, row_count)

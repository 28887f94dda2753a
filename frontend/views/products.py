"""Products and their limits; starting and ending batches."""

from collections.abc import Iterable

from django.contrib import messages
from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.products import batches
from beltlab.products.limits import Limit
from beltlab.products.presets import PRESETS, quantity_of_preset
from beltlab.products.versions import write_limits
from beltlab.reports.documents import Table, exact, label, words
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import Batch, Product, ProductVersion, Stream
from estimators.errors import BadInput
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from frontend.documents import one_table
from frontend.forms.products import BandForm, BatchForm, EnvelopeForm, GradeForm, ProductForm
from frontend.forms.rows import Rows
from frontend.pages import page

LEAST_ROWS, SPARE_ROWS = 14, 3


@page
def products(request: HttpRequest, access: Access) -> HttpResponseBase:
    newest = Prefetch("versions", ProductVersion.objects.order_by("-number"))
    found = Product.objects.prefetch_related(newest)
    if (extension := request.GET.get("format", "")) in FORMATS:
        return one_table(access, _("Products"), _all_limits(found), extension)
    context = {
        "products": found,
        "presets": PRESETS,
        "may_write": access.may_anywhere(Action.CONFIGURE),
    }
    return render(request, "products.html", context)


def _all_limits(products: Iterable[Product]) -> Table:
    names = [_("Product"), _("Version"), _("Sieve, mm"), _("At least, %"), _("At most, %")]
    names += [_("Source"), _("Largest size, mm")]
    rows = []
    for product in products:
        for version in product.versions.all():
            about = [words(version.source), exact(version.largest_mm)]
            # A version with only a largest size still gets a row.
            for band in version.bands or [[None, None, None]]:
                rows.append([words(product), *map(exact, (version.number, *band)), *about])
    return Table("limits", _("Limits"), [*map(label, names)], rows)


@page
def product(request: HttpRequest, access: Access, pk: int | None = None) -> HttpResponse:
    known = get_object_or_404(Product, pk=pk).versions.latest("number") if pk is not None else None
    access.require_anywhere(Action.CONFIGURE)
    name = known.product.name if known else request.GET.get("preset", "")
    limits, source = (known.limits, known.source) if known else PRESETS.get(name, ([], ""))
    if known:
        quantity = QUANTITIES[known.product.quantity]
    elif limits:
        quantity = quantity_of_preset(limits)
    else:
        quantity = QUANTITIES.get(request.GET.get("quantity", ""), PSD)
    if quantity.is_mass:
        quantity = PSD
    is_grade = quantity.is_content
    largest = f"{known.largest_mm:g}" if known and known.largest_mm else ""
    form_class = ProductForm if is_grade else EnvelopeForm
    form = form_class(
        request.POST or None, initial={"name": name, "source": source, "largest_mm": largest}
    )
    form.fields["name"].disabled = bool(known)
    initial = [
        {field: value and f"{value:g}" for field, value in limit._asdict().items()}
        for limit in limits
    ]
    count = 1 if is_grade else max(LEAST_ROWS, len(limits) + SPARE_ROWS)
    rows = Rows(GradeForm if is_grade else BandForm, request, initial, count)
    if form.is_valid() and rows.is_valid():
        typed = [
            Limit(
                row.get("sieve_mm"),
                row["low_pct"] or 0,
                100 if row["high_pct"] is None else row["high_pct"],
            )
            for row in rows.filled
        ]
        try:
            if not known and Product.objects.filter(name=form.cleaned_data["name"]).exists():
                raise BadInput(_("There is a product of this name already."))
            written = write_limits(
                quantity=quantity, limits=typed, access=access, **form.cleaned_data
            )
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(
                request,
                _("{product} holds for the batches that start from now.").format(product=written),
            )
            return redirect("products")
    return render(
        request, "product.html", {"form": form, "rows": rows, "known": known, "is_grade": is_grade}
    )


@require_POST
@page
def start_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    if (form := BatchForm(stream, None, request.POST)).is_valid():
        batches.start_batch(stream, access.name, **form.cleaned_data)
    for name, errors in form.errors.items():
        messages.error(request, f"{form[name].label}: {errors[0]}")
    return redirect("stream", pk)


@require_POST
@page
def end_batch(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    batches.end_batch(access.get(Batch, pk, Action.CONFIGURE), access.name)
    return redirect("batch", pk)

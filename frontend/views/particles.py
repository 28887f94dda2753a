"""A frame's particles, each cut out of its picture."""

from dataclasses import dataclass

from django.core.paginator import Paginator
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access
from beltlab.estimates.outlines import outlines_of
from beltlab.frames.models import Frame
from beltlab.reports.cells import exact
from beltlab.reports.documents import ReportColumn, ReportTable
from beltlab.spreadsheets import FORMATS
from estimators.psd.polygons import Outline
from frontend.documents import download_table
from frontend.pages import page

PARTICLES_A_PAGE = 120
# A cut-out reaches this far from its centre: a share of the longer side, and a margin.
CUT_OUT_REACH = 0.65
CUT_OUT_MARGIN_PX = 4


@dataclass(frozen=True)
class CutOut:
    """A square of the frame around one particle."""

    particle: Outline
    centre_x_px: float
    centre_y_px: float
    half_side_px: float

    @property
    def view_box(self) -> str:
        """The square, for SVG."""
        left_px = self.centre_x_px - self.half_side_px
        top_px = self.centre_y_px - self.half_side_px
        side_px = 2 * self.half_side_px
        return f"{left_px} {top_px} {side_px} {side_px}"

    @property
    def points(self) -> str:
        """The particle's outline, for SVG."""
        return " ".join(f"{x},{y}" for x, y in self.particle.polygon)


@page
def particles(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    """List the particles, largest first. Without a scale, their size in pixels decides."""
    frame = access.get(Frame, pk)
    outlines = outlines_of(frame)
    cut_outs = [_cut_out(particle) for particle in outlines.particles]
    cut_outs.sort(key=lambda each: each.particle.size_mm or each.half_side_px, reverse=True)
    extension = request.GET.get("format", "")
    if extension in FORMATS:
        return download_table(access, frame.name, _particle_table(cut_outs), extension)
    context = {
        "frame": frame,
        "stream": frame.stream,
        "outlines": outlines,
        "page": Paginator(cut_outs, PARTICLES_A_PAGE).get_page(request.GET.get("page")),
    }
    return render(request, "particles.html", context)


def _cut_out(particle: Outline) -> CutOut:
    xs, ys = zip(*particle.polygon, strict=True)
    longer_side_px = max(max(xs) - min(xs), max(ys) - min(ys))
    return CutOut(
        particle,
        centre_x_px=(min(xs) + max(xs)) / 2,
        centre_y_px=(min(ys) + max(ys)) / 2,
        half_side_px=longer_side_px * CUT_OUT_REACH + CUT_OUT_MARGIN_PX,
    )


def _particle_table(cut_outs: list[CutOut]) -> ReportTable:
    columns = [
        ReportColumn(_("Sieve size, mm")),
        ReportColumn("x, px"),
        ReportColumn("y, px"),
        ReportColumn(_("Length, mm")),
        ReportColumn(_("Width, mm")),
        ReportColumn(_("Elongation")),
    ]
    rows = []
    for cut_out in cut_outs:
        particle = cut_out.particle
        row = [
            exact(particle.size_mm),
            exact(cut_out.centre_x_px),
            exact(cut_out.centre_y_px),
            exact(particle.length_mm),
            exact(particle.width_mm),
            exact(particle.elongation),
        ]
        rows.append(row)
    return ReportTable("particles", _("Particles"), columns, rows)

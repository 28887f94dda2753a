"""A curve of any origin, as the rows that charts and tables show."""

from beltlab.estimates.summaries import CurveSummary
from beltlab.quality.models import Comparison
from beltlab.reports.charts.curves import SieveRow
from estimators.values.answers import CurveAnswer


def sieve_rows(curve: CurveAnswer | CurveSummary | Comparison) -> list[SieveRow]:
    """Turn the lists that run along the sieves into a row for each sieve."""
    sieves_mm = curve.sieves_mm or []
    blank = [None] * len(sieves_mm)
    camera = curve.estimate if isinstance(curve, Comparison) else curve.value
    lab = curve.lab if isinstance(curve, Comparison) else blank
    spread = curve.spread if isinstance(curve, CurveSummary) else blank
    return [
        SieveRow(
            sieve_mm=sieve_mm,
            camera=(camera or blank)[index],
            interval=(curve.interval or blank)[index],
            inferred=bool((curve.inferred or blank)[index]),
            lab=lab[index],
            spread=spread[index],
        )
        for index, sieve_mm in enumerate(sieves_mm)
    ]

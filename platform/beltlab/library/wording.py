"""An estimate in words, as `beltlab estimate` prints it without --json."""

from estimators.values.answers import AmountAnswer, Answer, CurveAnswer, Refused


def answer_in_words(answer: Answer) -> str:
    if isinstance(answer, Refused):
        return _refusal_in_words(answer)
    if isinstance(answer, AmountAnswer):
        return _amount_in_words(answer)
    return _curve_in_words(answer)


def answer_in_a_line(answer: Answer) -> str:
    """Word it without a curve's sieves."""
    line = answer_in_words(answer).partition("\n")[0]
    if isinstance(answer, CurveAnswer) and answer.value and not answer.interval:
        line += " (no interval yet)"
    return line


def _refusal_in_words(answer: Refused) -> str:
    words = f"refused: {answer.reason}"
    if answer.largest_mm:
        words += f" (largest stone {answer.largest_mm:g} mm)"
    return words


def _amount_in_words(answer: AmountAnswer) -> str:
    interval = "no interval yet"
    if answer.interval:
        low, high = answer.interval
        interval = f"90 % interval {low:.4g} to {high:.4g}"
    words = f"{answer.value:.5g} {answer.unit} ({interval})"
    if answer.retained_on_mm is not None:
        words += f", retained on {answer.retained_on_mm:g} mm"
    return words


def _curve_in_words(answer: CurveAnswer) -> str:
    if answer.value is None:
        return "empty belt"
    heading = f"{answer.particles} particles"
    if answer.d50_mm:
        heading += f", D50 {answer.d50_mm:g} mm"
    if answer.largest_mm:
        heading += f", largest {answer.largest_mm:g} mm"
    rows = [heading]
    if answer.outlined_pct is not None:
        rows.append(
            f"  Of the load, {answer.outlined_pct:.0f} % is outlined, {answer.fines_pct:.0f} % "
            f"fines and {answer.unexplained_pct:.0f} % unexplained."
        )
    for index, sieve_mm in enumerate(answer.sieves_mm):
        row = f"  {sieve_mm:7g} mm {answer.value[index]:6.1f} % passing"
        if answer.interval:
            low, high = answer.interval[index]
            row += f" ({low:.1f} to {high:.1f})"
        if answer.inferred[index]:
            row += ", inferred"
        rows.append(row)
    return "\n".join(rows)

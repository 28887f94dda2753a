// Lays out what pdf.py hands over.
#let report = json(bytes(sys.inputs.content))
#let ink = rgb("#1c2630")
#let quiet = rgb("#56626e")
// By the values of `Style` and `ColumnStyle`.
#let inks = (good: rgb("#1b6b3a"), bad: rgb("#a8231b"), open: quiet, "n camera": rgb("#1565a8"), "n lab": rgb("#b4500a"))
#let signs = (good: "✓ ", bad: "▲ ", open: "○ ")
#let verdict(style, words) = text(fill: inks.at(style), weight: "bold", signs.at(style) + words)

#set document(title: report.title)
#set text(lang: report.language)
#set text(font: ("Liberation Sans", "DejaVu Sans", "Libertinus Serif"), size: 9.5pt, fill: ink)
#set page(
  paper: "a4",
  flipped: report.sections.any(section => section.tables.any(it => it.columns.len() > 14)),
  margin: (x: 16mm, y: 20mm),
  header: text(fill: rgb("#5c4400"), weight: "bold", report.warning),
  footer: context text(size: 8pt, fill: quiet)[#report.footer #h(1fr) #counter(page).display("1 / 1", both: true)],
)
#show heading.where(level: 1): set text(size: 18pt)
#show heading.where(level: 2): set block(above: 1.8em, below: 0.9em)

#let report-table(it) = {
  if it.title != "" { heading(level: 3, it.title) }
  if it.note != "" { block(sticky: true, text(size: 8pt, fill: quiet, it.note)) }
  let wide = it.columns.len() > 9
  set text(size: if wide { 6.5pt } else { 8pt })
  // With its unit on a line of its own, a narrow column leaves its width to the others.
  let name(column) = if wide { column.name.replace(", ", ",\n") } else { column.name }
  let cells(row) = row.zip(it.columns).map(((cell, column)) => {
    if cell.style != none { verdict(cell.style, cell.text) }
    else if column.style == "" { cell.text }
    else { text(fill: inks.at(column.style, default: ink), cell.text.replace(" ", "\u{a0}")) }
  }) + ([],)
  table(
    // An empty last column takes the spare width. As any other, it would shrink to nothing.
    columns: (auto,) * it.columns.len() + (1fr,),
    align: it.columns.map(column => top + if column.style == "" { left } else { right }),
    stroke: (x: none, top: none, bottom: 0.4pt + rgb("#dde2e7")),
    inset: (x: if wide { 3pt } else { 6pt }, y: 3.5pt),
    table.header(..it.columns.map(column => text(fill: quiet, weight: "bold", name(column))), []),
    ..for row in it.rows { cells(row) },
    ..if it.total != () { cells(it.total).map(strong) },
  )
}

#heading(level: 1, report.title)
#text(fill: quiet, report.subtitle)

#for section in report.sections {
  heading(level: 2, section.title)
  if section.scope != "" { block(sticky: true, text(fill: quiet, section.scope)) }
  for badge in section.verdicts { block(sticky: true, text(size: 13pt, verdict(badge.style, badge.words))) }
  if section.lead != "" { block(sticky: true, text(size: 13pt, section.lead)) }
  if section.facts != () {
    let fact(it) = [#text(size: 8.5pt, fill: quiet, it.label) \ #text(size: 11.5pt, weight: "bold", it.text)]
    block(stack(dir: ltr, spacing: 10mm, ..section.facts.map(fact)))
  }
  if section.notes != () { block(section.notes.join(linebreak())) }
  if section.charts != () {
    grid(
      columns: (1fr, 1fr),
      gutter: 6mm,
      ..section.charts.map(chart => block(breakable: false)[
        #strong(chart.title) \
        #image(bytes(chart.svg), format: "svg", width: 86mm, alt: chart.title)
      ]),
    )
  }
  if section.details != () { block(text(size: 8.5pt, fill: quiet, section.details.join(linebreak()))) }
  for it in section.tables { report-table(it) }
}

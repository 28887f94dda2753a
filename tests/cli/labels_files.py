"""Labels files in the current folder, with their photos."""

from pathlib import Path

from tests.pictures import film, save


def write_labels(header, rows, path="labels.csv"):
    lines = [header]
    for row in rows:
        lines.append(",".join(str(cell) for cell in row))
    Path(path).write_text("\n".join(lines) + "\n")


def film_labels(count=14):
    rows = []
    for seed in range(count):
        frame = film(seed)
        rows.append([save(f"{seed}.png", frame.image), f"{frame.mass_g:.2f}"])
    write_labels("image,mass_g", rows)

import pytest

import beltlab
from tests.pictures import film, rubble, save


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """A folder with `photos/` of stones, `film/` with its labels file, and `lab.csv`."""
    folder = tmp_path_factory.mktemp("library")
    for seed, name in enumerate("ab", 1):
        save(folder / "photos" / f"{name}.png", rubble(seed).image)
    lines = ["image,mass_g"]
    for seed in range(14):
        save(folder / "film" / f"{seed}.png", film(seed).image)
        lines.append(f"{seed}.png,{film(seed).mass_g:.2f}")
    (folder / "film" / "labels.csv").write_text("\n".join([*lines, "0.png,"]))
    sieves = "sample,sieve_mm,passing_pct\nA1,2,10\nA1,4,40\nA1,8,90\nA2,2,20\nA2,4,55\nA2,8,100\n"
    (folder / "lab.csv").write_text(sieves)
    return folder


@pytest.fixture(scope="session")
def mass_model(files):
    return beltlab.train("mass", files / "film" / "labels.csv", no_pretrained=True)

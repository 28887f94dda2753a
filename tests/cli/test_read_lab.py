"""`beltlab read-lab`."""

import json
from pathlib import Path


def test_a_mapping_is_saved_mended_and_used_for_the_next_file(beltlab):
    Path("march.csv").write_text("Heat;Cu;Zn\nA;58;41,5\n")
    proposed = beltlab("read-lab", "march.csv", "--json", "--save-mapping", "lab.json")
    assert "unit=pct" in proposed.lines[0]["unsure"][0]

    mapping = json.loads(Path("lab.json").read_text())
    mapping["tables"][0]["unit"] = "ppm"
    Path("lab.json").write_text(json.dumps(mapping))
    Path("april.csv").write_text("April\nHeat;Cu;Zn\nB;600;40\n")
    (read,) = beltlab("read-lab", "april.csv", "--json", "--mapping", "lab.json").lines
    assert read["results"] == [{"sample": "B", "kind": "spectro", "copper_pct": 0.06}]
    assert read["unsure"] == []

    Path("other.csv").write_text("Bale;Net kg\n1;5\n")
    refused = beltlab("read-lab", "other.csv", "--mapping", "lab.json")
    assert refused.status == 2
    assert "does not have the headings" in refused.err

import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.errors import BadInput
from estimators.files.delimited import read_table
from estimators.files.labels import LabelsFile


def masses(text):
    table = read_table(text.encode(), "sample")
    numbers = table.numbers(["mass_g"])
    return [numbers.read(row.cells["mass_g"]) for row in table.rows]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["13,75"], [13.75]),
        (["1.234,5"], [1234.5]),
        (["1,234.5"], [1234.5]),
        (["1 234,5", "1'234.5"], [1234.5, 1234.5]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["0,125", "1,5E+02"], [0.125, 150]),
    ],
)
def test_numbers_as_they_are_typed(cells, values):
    rows = [f"a;{cell}" for cell in cells]
    assert masses("\n".join(["sample;mass_g", *rows])) == values


@pytest.mark.parametrize(
    "text",
    ["sample;mass_g\na;13.750", 'sample,mass_g\na,"13,750"', 'sample,mass_g\na,13.750\nb,"1,5"'],
)
def test_a_number_that_can_mean_two_things_is_not_guessed(text):
    with pytest.raises(BadInput, match=r"can mean 13\.75 or 13750"):
        masses(text)


@pytest.mark.parametrize("cell", ["nan", "inf", "1e999", "1_000", "1.2.3", "-", ".", "e5", "12 3"])
def test_what_is_no_number(cell):
    with pytest.raises(BadInput, match="no number"):
        masses(f"sample;mass_g\na;{cell}")


@given(st.lists(st.integers(0, 10**9), min_size=1), st.sampled_from([";,", ",.", "\t.", "\t,"]))
def test_any_column_of_masses_reads_back(hundredths, style):
    separator, mark = style
    rows = [f"a{separator}{n // 100}{mark}{n % 100:02}" for n in hundredths]
    assert masses("\n".join([f"sample{separator}mass_g", *rows])) == [n / 100 for n in hundredths]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_title_gaps_and_any_usual_encoding(encoding):
    text = "Prüfbericht\r\n\r\n;Sample ;Mass (g)\r\n;;\r\n;Köln-1; 12,5\r\n"
    (row,) = read_table(text.encode(encoding), "sample").rows
    assert row.number == 5
    assert row.cells == {"sample": "Köln-1", "mass_g": "12,5"}


def test_a_labels_file_names_the_row_and_column_of_a_bad_value(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("image,mass_g\na.jpg,3\nb.jpg,heavy\n")
    with pytest.raises(BadInput, match="row 3, column mass_g: 'heavy' is no number"):
        LabelsFile(path).amounts("mass_g")


def test_a_labels_file_takes_a_percent_sign_only_in_a_column_of_percentages(tmp_path):
    path = tmp_path / "labels.csv"
    rows = ["image;Copper (%);passing_4;mass_g", "a;96.2%;40 %;5%", "b;96,2\N{NO-BREAK SPACE}%;;"]
    path.write_text("\n".join(rows), encoding="utf-8")
    labels = LabelsFile(path)
    assert labels.amounts("copper_pct") == [96.2, 96.2]
    assert labels.amounts("passing_4") == [40, None]
    with pytest.raises(BadInput, match="'5%' is no number"):
        labels.amounts("mass_g")


def test_a_labels_file_has_paths_relative_to_itself_and_blanks_are_missing(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text("image,copper_pct\nin\\a.jpg,\n")
    labels = LabelsFile(path)
    assert labels.photos[0].path == tmp_path / "in" / "a.jpg"
    assert labels.amounts("copper_pct") == [None]

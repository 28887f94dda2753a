"""AGS4 files, as the plain tables that they become."""

from beltlab.lab_reader.grids import read_grids


def grid_of(*lines):
    (grid,) = read_grids("\n".join(lines).encode())
    assert grid.is_self_describing
    return grid


def filled(grid):
    return [[cell for cell in row if cell] for row in grid.rows if row]


def test_a_curve_has_its_units_in_the_header_and_its_cells_in_their_places():
    grid = grid_of(
        "GROUP,GRAT",
        "HEADING,SAMP_ID,GRAT_SIZE,GRAT_PERP",
        "UNIT,,mm,%",
        "TYPE,ID,3SF,0DP",
        "DATA,A,2.00,40",
    )
    header = ["sample", "", "sieve size (mm)", "passing (%)"]
    assert grid.rows == [[], [], header, [], [], ["A", "", "2.00", "40"]]


def test_only_a_sample_with_several_specimens_names_them():
    grid = grid_of(
        "GROUP,GRAT",
        "HEADING,SAMP_ID,SPEC_REF,GRAT_SIZE,GRAT_PERP",
        "DATA,A,1,2,40",
        "DATA,A,2,2,42",
        "DATA,B,1,2,50",
    )
    assert [row[0] for row in filled(grid)] == ["sample", "A specimen 1", "A specimen 2", "B"]


def test_the_group_elrg_gives_copper():
    grid = grid_of(
        "GROUP,ELRG",
        "HEADING,SAMP_ID,ELRG_CODE,ELRG_RUNI,ELRG_IQLF,ELRG_RVAL,ELRG_RTXT,ELRG_NAME,ELRG_DETF",
        "DATA,A,7440-50-8,mg/kg,,25.2,25,Copper,Y",
        "DATA,B,7440-50-8,mg/kg,<,5,,,",
        "DATA,C,7440-50-8,mg/kg,,5,,,N",
    )
    assert filled(grid) == [
        ["sample", "unit", "result", "element"],
        ["A", "mg/kg", "25", "Copper"],
        ["B", "mg/kg", "<5", "Copper"],
        ["C", "mg/kg", "<5", "Copper"],
    ]


def test_headings_that_a_file_lacks_are_filled_from_others():
    by_number = grid_of(
        "GROUP,ELRG", "HEADING,SAMP_ID,ELRG_RUNI,ELRG_RVAL,ELRG_CASC", "DATA,A,%,2,7440-50-8"
    )
    assert filled(by_number) == [["sample", "unit", "element", "result"], ["A", "%", "Copper", "2"]]
    by_unit_row = grid_of(
        "GROUP,GCHM", "HEADING,SAMP_ID,GCHM_CODE,GCHM_RESL", "UNIT,,,%", "DATA,A,Cu,2"
    )
    assert filled(by_unit_row) == [["sample", "element", "result", "unit"], ["A", "Cu", "2", "%"]]

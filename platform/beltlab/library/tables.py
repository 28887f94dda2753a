"""What lets a result turn into a table."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, TypeAlias

if TYPE_CHECKING:
    import pandas

Cell: TypeAlias = str | float | bool | None
Row: TypeAlias = dict[str, Cell]

TEXT = "string"
NUMBER = "float64"
COUNT = "Int64"
FLAG = "boolean"
"""pandas' names for the types of column. Each can hold an empty cell."""


class Tabular:
    COLUMNS: ClassVar[Mapping[str, str]]
    """Each column's type by its name. They are the same whatever the rows hold."""

    def rows(self) -> list[Row]:
        """Give a dictionary with all `COLUMNS` for each row. A curve has a row for each sieve."""
        raise NotImplementedError

    def to_pandas(self) -> "pandas.DataFrame":
        """Give `rows` as a data frame. It needs pandas, which Beltlab does not install."""
        import pandas

        return pandas.DataFrame(self.rows(), columns=list(self.COLUMNS)).astype(self.COLUMNS)

    def _row(self, **cells: Cell) -> Row:
        """Make a row from these cells, and else from the attributes of the columns' names."""
        return {
            name: cells[name] if name in cells else getattr(self, name) for name in self.COLUMNS
        }

"""Going through a large image some rows at a time, so that temporary arrays stay small."""

STRIP_PIXELS = 1_000_000


def strips_of(shape: tuple[int, ...]) -> list[slice]:
    """Split the rows of an image of that shape."""
    height, width = shape[:2]
    rows = max(STRIP_PIXELS // width, 1)
    return [slice(top, min(top + rows, height)) for top in range(0, height, rows)]

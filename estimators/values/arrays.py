"""Names for the kinds of array that the estimators pass around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV's stubs promise no dtype, so these names document it rather than enforce it.
Image: TypeAlias = NDArray[Any]
"""uint8: (height, width, 3) in RGB order, or (height, width) where a name says grey."""

Labels: TypeAlias = NDArray[Any]
"""Integers, (height, width): 0 for background and one positive number for each particle."""

Floats: TypeAlias = NDArray[Any]
Integers: TypeAlias = NDArray[Any]

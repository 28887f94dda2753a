"""Compressed features come back bit for bit, and damaged ones are refused."""

from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, floating_dtypes
from msgspec.structs import replace

from estimators.errors import BadInput
from estimators.files.compressed_features import MOST_BYTES, compress
from estimators.files.deflating import deflate, inflate
from estimators.files.features_primer import FEATURES_PRIMER
from estimators.files.packing import pack
from estimators.imaging.measuring import check_features
from estimators.quantities import QUANTITIES
from estimators.values.thumbnails import CELLS, Thumbnail

TESTS = Path(__file__).parents[1]
ARRAY_FIELDS = {"mass": "shades", "psd": "area_mm2", "copper": "mean_rgb"}
SLOPE = Thumbnail(400, 400, 40, bytes(cell % 40 * 6 for cell in range(CELLS)))


def measured(quantity):
    return QUANTITIES[quantity].unpack((TESTS / "format1" / f"{quantity}.features").read_bytes())


@given(
    quantity=st.sampled_from(list(ARRAY_FIELDS)),
    array=arrays(floating_dtypes(), array_shapes(min_dims=0, min_side=0)),
    is_transposed=st.booleans(),
    grey=st.none() | st.binary(max_size=CELLS),
)
def test_any_numbers_and_cells_come_back_bit_for_bit(quantity, array, is_transposed, grey):
    features = replace(
        measured(quantity),
        thumbnail=None if grey is None else replace(SLOPE, grey=grey),
        **{ARRAY_FIELDS[quantity]: array.T if is_transposed else array},
    )
    back = QUANTITIES[quantity].unpack(compress(features))
    assert pack(back) == pack(features)
    assert not getattr(back, ARRAY_FIELDS[quantity]).flags.writeable


@pytest.mark.parametrize("quantity", ARRAY_FIELDS)
def test_what_was_compressed_once_still_opens(quantity):
    stored = (TESTS / "compressed" / f"{quantity}.features").read_bytes()
    expected = replace(measured(quantity), thumbnail=SLOPE)
    assert pack(QUANTITIES[quantity].unpack(stored)) == pack(expected)


@pytest.mark.parametrize("quantity", ARRAY_FIELDS)
def test_features_shrink_to_under_half(quantity):
    features = replace(measured(quantity), thumbnail=SLOPE)
    assert len(compress(features)) < len(pack(features)) / 2


@settings(max_examples=100)
@given(place=st.floats(0, 1, exclude_max=True), byte=st.integers(0, 255))
def test_a_changed_byte_is_refused_or_leaves_sound_features(place, byte):
    data = bytearray(compress(replace(measured("psd"), thumbnail=SLOPE)))
    data[int(place * len(data))] = byte
    with suppress(BadInput):
        check_features("psd", bytes(data))
        assert QUANTITIES["psd"].unpack(bytes(data)).is_sound()


@settings(max_examples=30)
@given(share=st.floats(0, 1, exclude_max=True))
def test_features_that_are_cut_short_are_refused(share):
    data = compress(replace(measured("psd"), thumbnail=SLOPE))
    with pytest.raises(BadInput):
        check_features("psd", data[: int(share * len(data))])


def test_features_that_inflate_beyond_the_limit_are_refused():
    fields = deflate(bytes(MOST_BYTES + 1), FEATURES_PRIMER)
    data = compress(measured("psd"))[:3] + msgspec.msgpack.encode((fields, b""))
    with pytest.raises(ValueError, match="too long"):
        QUANTITIES["psd"].unpack(data)


def test_a_later_format_is_not_misread():
    with pytest.raises(BadInput, match="newer Beltlab"):
        QUANTITIES["psd"].unpack(b"BZ\x03" + compress(measured("psd"))[3:])


@given(data=st.binary(), primer=st.binary())
def test_inflating_undoes_deflating_up_to_the_very_limit(data, primer):
    assert inflate(deflate(data, primer), len(data), primer) == data


def test_noise_grows_by_only_a_few_bytes():
    bare = measured("psd")
    noise = replace(SLOPE, grey=np.random.default_rng(0).bytes(CELLS))
    assert len(compress(replace(bare, thumbnail=noise))) < len(compress(bare)) + CELLS + 50

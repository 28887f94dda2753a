import io

import cv2
import numpy as np
import PIL.ExifTags
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from estimators.errors import BadInput
from estimators.files.images import decode, encode_mask, verify
from tests.pictures import encoded

PLAIN = np.random.default_rng(0).integers(0, 256, (40, 60, 3), np.uint8)
GREY = PLAIN[..., 0]
ALPHA = np.dstack([PLAIN, GREY // 2 + 100])
FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP"]


def sixteen_bits(image, suffix):
    return cv2.imencode(suffix, image.astype(np.uint16) * 257)[1].tobytes()


def turned(format, **options):
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6
    return encoded(np.rot90(PLAIN).copy(), format, exif=exif, **options)


SAME_AS_PLAIN = {
    "bmp": encoded(PLAIN, "BMP"),
    "tiff": encoded(PLAIN, "TIFF", compression="tiff_lzw"),
    "webp": encoded(PLAIN, "WEBP", lossless=True),
    "16-bit png": sixteen_bits(PLAIN[..., ::-1], ".png"),
    "16-bit tiff": sixteen_bits(PLAIN[..., ::-1], ".tif"),
    "16-bit png with alpha": sixteen_bits(ALPHA[..., [2, 1, 0, 3]], ".png"),
    "png with alpha": encoded(ALPHA),
    "tiff with alpha": encoded(ALPHA, "TIFF"),
    "turned png": turned("PNG"),
    "turned tiff": turned("TIFF"),
    "turned webp": turned("WEBP", lossless=True),
}


@pytest.mark.parametrize("name", SAME_AS_PLAIN)
def test_however_it_is_saved_the_pixels_are_the_same(name):
    np.testing.assert_array_equal(decode(SAME_AS_PLAIN[name]), PLAIN)


def test_a_turned_jpeg_comes_out_upright():
    data = turned("JPEG", quality=100, subsampling=0)
    assert np.abs(decode(data).astype(int) - PLAIN).mean() < 2


@pytest.mark.parametrize(
    "data", [encoded(GREY), sixteen_bits(GREY, ".png"), sixteen_bits(GREY, ".tif")], ids=len
)
def test_grey_fills_all_three_channels(data):
    np.testing.assert_array_equal(decode(data), np.dstack([GREY] * 3))


@pytest.mark.parametrize("read", [decode, verify])
@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_an_error_and_not_half_a_picture(format, read):
    data = encoded(PLAIN, format)
    with pytest.raises(BadInput, match=r"truncated|not a whole"):
        read(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("data", [b"", b"sample,mass_g\n", encoded(GREY, "GIF")], ids=len)
def test_other_files_are_named_as_such(data):
    with pytest.raises(BadInput, match="not a whole JPEG"):
        decode(data)


@pytest.mark.parametrize("side", [9000, 11000, 20000])
def test_an_oversized_image_is_refused_from_its_header(side):
    buffer = io.BytesIO()
    PIL.Image.new("1", (side, side)).save(buffer, "PNG")
    with pytest.raises(BadInput, match="80 megapixels"):
        decode(buffer.getvalue()[:200])


@given(st.sampled_from(FORMATS), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_a_picture_or_a_clear_error(format, at, junk):
    data = encoded(PLAIN, format)
    damaged = data[:at] + junk + data[at + len(junk) :]
    try:
        assert decode(damaged).dtype == np.uint8
    except BadInput as error:
        assert str(error).startswith("The ")


STRIP_OFFSETS_TAG = b"\x11\x01"
WRONG_HEADERS = {
    "EXIF data that is cut short": encoded(PLAIN, "JPEG", dpi=(72, 72), exif=b"Exif\0\0II*\0"),
    "an offset that is a fraction": encoded(PLAIN, "TIFF").replace(
        STRIP_OFFSETS_TAG + b"\x04\0", STRIP_OFFSETS_TAG + b"\x0b\0", 1
    ),
}


@pytest.mark.parametrize("name", WRONG_HEADERS)
def test_a_header_that_pillow_stumbles_over_is_named_as_damage(name):
    with pytest.raises(BadInput, match="damaged"):
        decode(WRONG_HEADERS[name])


def test_a_mask_never_turns_a_particle_into_background():
    png = encode_mask(np.array([[0, 65535, 65536]]))
    mask = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    assert mask.tolist() == [[0, 65535, 1]]

"""An image in memory gives the answer of the same pixels in a file."""

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile

from beltlab import BadInput, estimate
from beltlab.library.arrays import read_pixels
from estimators.files.decoding import Decoding
from estimators.files.images import read_image
from tests.pictures import film, save

RGB = film(3).image
SPELLINGS = {
    "plain": lambda: RGB.copy(),
    "alpha": lambda: np.dstack([RGB, RGB[..., 0]]),
    "16 bits": lambda: RGB.astype(np.uint16) * 257,
    "big-endian": lambda: (RGB.astype(np.uint16) << 8).astype(">u2"),
    "float64": lambda: RGB / 255,
    "float16": lambda: (RGB / 255).astype(np.float16),
    "from BGR": lambda: RGB[..., ::-1].copy()[..., ::-1],
    "by columns": lambda: np.asfortranarray(RGB / 255),
    "PIL": lambda: PIL.Image.fromarray(RGB).convert("RGBA"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_array_gives_its_pngs_answer_and_stays_as_it_was(spelling, files, mass_model):
    pixels = SPELLINGS[spelling]()
    of_file = estimate("mass", files / "film" / "3.png", model=mass_model)
    of_array = estimate("mass", pixels, model=mass_model)
    assert of_file.value > 0
    assert of_array.as_json() == of_file.as_json() | {"image": "array_0"}
    assert np.array_equal(pixels, SPELLINGS[spelling]())


@pytest.mark.parametrize("shape", [(150, 200), (150, 200, 1), (150, 200, 2)])
def test_grey_is_read_as_its_file_is(shape, tmp_path):
    grey = RGB[..., 1]
    pixels = np.dstack([grey, 255 - grey])[..., : np.prod(shape[2:], dtype=int)].reshape(shape)
    of_file = read_image(save(tmp_path / "grey.png", grey))
    assert np.array_equal(read_pixels(pixels, Decoding()), of_file)


def test_twelve_bits_are_refused_as_in_a_file_until_the_depth_is_given(tmp_path, mass_model):
    deep = RGB.astype(np.uint16) << 4
    cv2.imwrite(tmp_path / "deep.png", deep[..., ::-1])
    of_array, of_file = estimate("mass", [deep, tmp_path / "deep.png"], model=mass_model)
    assert "12 of its 16 bits" in of_array.reason == of_file.reason
    with_depth = estimate("mass", deep, model=mass_model, bit_depth=12)
    assert with_depth.value == estimate("mass", RGB, model=mass_model).value


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_pil_image_is_turned_and_stretched_as_its_file_is(suffix, tmp_path):
    path = tmp_path / f"turned.{suffix}"
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(RGB).save(path, exif=exif)
    PIL.Image.fromarray(RGB).save(path.with_stem("stretched"), dpi=(100, 200))
    for each in (path, path.with_stem("stretched")):
        with PIL.Image.open(each) as picture:
            pixels = read_pixels(picture, Decoding())
        assert pixels.shape != RGB.shape
        assert np.array_equal(pixels, read_image(each))


def test_a_tiff_that_pil_garbles_is_read_only_from_its_path(tmp_path):
    path = tmp_path / "planes.tif"
    planes = np.moveaxis(RGB.astype(np.uint16) * 257, 2, 0)
    tifffile.imwrite(path, planes, photometric="rgb", planarconfig="separate")
    assert np.array_equal(read_image(path), RGB)
    with PIL.Image.open(path) as picture, pytest.raises(BadInput, match="Give its path"):
        read_pixels(picture, Decoding())


def test_a_dark_frame_may_be_an_array(tmp_path, mass_model):
    dark = np.zeros_like(RGB) + np.uint8([4, 2, 0])
    by_file = estimate("mass", RGB, model=mass_model, dark=save(tmp_path / "dark.png", dark))
    assert estimate("mass", RGB, model=mass_model, dark=dark) == by_file
    assert estimate("mass", RGB, model=mass_model) != by_file


def test_a_reader_may_fill_one_array_again_for_each_frame(mass_model):
    def frames():
        buffer = np.empty_like(RGB)
        for seed in (3, 8):
            buffer[:] = film(seed).image
            yield buffer

    apart = estimate("mass", [film(3).image, film(8).image], model=mass_model)
    assert estimate("mass", frames(), model=mass_model) == apart
    assert apart[0].value != apart[1].value


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (RGB.astype(float), "0 for black and 1 for white"),
        (RGB / 127.5 - 1, "0 for black and 1 for white"),
        (np.full((20, 20), np.nan), "from nan"),
        (RGB.astype(np.int64), "which value is white"),
        (RGB > 100, "which value is white"),
        (RGB.transpose(2, 0, 1), "channels last"),
        (RGB[None], "no single image"),
        (RGB[:0], "under 8 pixels"),
        (np.ma.masked_greater(RGB, 100), "masked"),
        (np.broadcast_to(np.uint8(0), (10_000, 10_000)), "megapixels"),
    ],
)
def test_an_ambiguous_array_is_an_error(pixels, message):
    with pytest.raises(BadInput, match=message):
        estimate("psd", pixels, mm_per_px=0.6)

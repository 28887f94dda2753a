"""However a camera saves a scene, it is decoded to the same colours and shapes, or refused."""

import io
import struct

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from PIL import ImageCms, PngImagePlugin

from beltlab.frames.capture import exif_time
from estimators.errors import BadInput, Refusal
from estimators.files.decoding import Decoding
from estimators.files.images import decode, size_of, verify
from tests.pictures import encoded, rubble

SCENE = np.ascontiguousarray(rubble(1).image[:120, :168])
GREY = SCENE[..., 1]
DEEP = SCENE.astype(np.uint16) * 257
TWELVE_BITS = SCENE.astype(np.uint16) << 4
THUMBNAIL = SCENE[::4, ::4]
JPEG = encoded(SCENE, "JPEG", quality=90)
JPEGS = {
    "plain": JPEG,
    "grey": encoded(GREY, "JPEG", quality=90),
    "progressive": encoded(SCENE, "JPEG", quality=90, progressive=True),
    "restarts": encoded(SCENE, "JPEG", quality=90, restart_marker_rows=1),
    "with a thumbnail": encoded(SCENE, "JPEG", quality=90, comment=encoded(THUMBNAIL, "JPEG")),
}


def tiff(*pages, **options):
    buffer = io.BytesIO()
    layout = {name: options.pop(name) for name in ("bigtiff", "byteorder") if name in options}
    with tifffile.TiffWriter(buffer, **layout) as writer:
        for page in pages:
            writer.write(page, **options)
    return buffer.getvalue()


def planar(*pages, **options):
    planes = [np.moveaxis(page, -1, 0) for page in pages]
    return tiff(*planes, photometric="rgb", planarconfig="separate", **options)


def deep_png(values):
    return cv2.imencode(".png", values[..., ::-1] if values.ndim == 3 else values)[1].tobytes()


def saved(picture, format, **options):
    buffer = io.BytesIO()
    picture.save(buffer, format, **options)
    return buffer.getvalue()


def exif_with(orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    return exif


def error_of(data, truth=SCENE):
    return np.abs(decode(data).astype(int) - truth).mean()


EXACT = {
    "planar": planar(SCENE),
    "planar, 16 bits": planar(DEEP),
    "planar, 16 bits, deflated": planar(DEEP, compression="zlib", predictor=True),
    "planar, 16 bits, big-endian": planar(DEEP & 0xFF00, byteorder=">"),
    "tiled, 16 bits": tiff(DEEP, tile=(32, 32), compression="zlib"),
    "thumbnail first": tiff(THUMBNAIL, SCENE),
    "thumbnail last": tiff(SCENE, THUMBNAIL),
    "thumbnail first, 16 bits": tiff(THUMBNAIL, DEEP),
    "thumbnail first, BigTIFF": tiff(THUMBNAIL, DEEP, bigtiff=True),
    "thumbnail first, planar": planar(THUMBNAIL, DEEP),
    "cmyk": saved(PIL.Image.fromarray(SCENE).convert("CMYK"), "TIFF"),
    "alpha of zero": encoded(np.dstack([SCENE, 0 * GREY])),
    "srgb": encoded(
        SCENE, icc_profile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    ),
    "broken profile": encoded(SCENE, icc_profile=b"no profile"),
    "square pixels": encoded(SCENE, dpi=(300, 300)),
}


@pytest.mark.parametrize("name", EXACT)
def test_the_layout_of_a_file_changes_no_pixel(name):
    np.testing.assert_array_equal(decode(EXACT[name]), SCENE)
    assert size_of(EXACT[name]) == (168, 120)
    assert verify(EXACT[name]) in (".png", ".tiff")


@pytest.mark.parametrize("values", [GREY, DEEP[..., 1]], ids=["8 bits", "16 bits"])
def test_white_is_zero_gives_no_negative(values):
    data = tiff(~values, photometric="miniswhite")
    np.testing.assert_array_equal(decode(data)[..., 0], GREY)


def test_a_cmyk_jpeg_has_its_colours():
    assert error_of(saved(PIL.Image.fromarray(SCENE).convert("CMYK"), "JPEG", quality=98)) < 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_once(orientation):
    png = encoded(SCENE, exif=exif_with(orientation))
    truth = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(png))))
    tag = {"extratags": [(0x0112, "H", 1, orientation, True)]}
    files = [
        png,
        tiff(SCENE, **tag),
        tiff(DEEP, **tag),
        planar(DEEP, **tag),
        encoded(SCENE, "JPEG", quality=100, subsampling=0, exif=exif_with(orientation)),
        encoded(SCENE, "HEIF", quality=95, chroma=444, exif=exif_with(orientation).tobytes()),
    ]
    assert [size_of(data) for data in files] == [truth.shape[1::-1]] * len(files)
    assert [error_of(data, truth) < 2 for data in files] == [True] * len(files)


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "BMP"])
def test_wide_pixels_become_square_unless_the_set_up_knows_their_shape(format):
    narrow = cv2.resize(SCENE, (84, 120), interpolation=cv2.INTER_AREA)
    data = encoded(narrow, format, dpi=(100, 200))
    assert size_of(data) == (168, 120)
    assert error_of(data) < 8
    assert decode(data, Decoding(squares_pixels=False)).shape == narrow.shape


def swapped_profile():
    """Make a profile in which the first channel is blue, and the third red."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("PNG", {}),
        ("TIFF", {}),
        ("WEBP", {"lossless": True}),
        ("JPEG", {"quality": 100, "subsampling": 0}),
        ("HEIF", {"quality": 95, "chroma": 444}),
    ],
)
def test_a_colour_profile_is_converted_to_srgb(format, options):
    reddish = (SCENE * (1, 0.7, 0.4)).astype(np.uint8)
    data = encoded(reddish[..., ::-1].copy(), format, icc_profile=swapped_profile(), **options)
    assert error_of(data, reddish) < 1.5


def test_a_heic_that_names_display_p3_is_converted():
    p3 = np.full((64, 64, 3), (200, 120, 60), np.uint8)
    colours = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6}
    data = encoded(p3, "HEIF", quality=95, full_range_flag=1, **colours)
    assert decode(data)[9, 9].tolist() == pytest.approx([213, 115, 42], abs=2)


def test_a_grey_profile_is_converted_too():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    linear_curve = b"curv" + bytes(8)
    tags = struct.pack(">I4sII", 1, b"kTRC", 144, len(linear_curve)) + linear_curve
    header = struct.pack(">I", 128 + len(tags)) + srgb[4:16] + b"GRAY" + srgb[20:128]
    half_the_light = np.full((16, 16), 128, np.uint8)
    assert decode(encoded(half_the_light, icc_profile=header + tags))[0, 0].tolist() == [188] * 3


def test_a_heic_is_read_with_its_time_and_refused_if_truncated():
    exif = PIL.Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2026:03:02 08:00:00"
    data = encoded(SCENE, "HEIF", quality=95, exif=exif.tobytes())
    assert error_of(data) < 3
    assert verify(data) == ".heif"
    assert str(exif_time(data)) == "2026-03-02 08:00:00"
    with pytest.raises(BadInput, match=r"truncated|not a whole"):
        decode(data[: len(data) * 2 // 3])


@pytest.mark.parametrize("name", JPEGS)
@pytest.mark.parametrize(
    "instead", [b"", bytes(5000), b"junk\xff\x3fjunk\xff\xd9junk", b"spare\xff\xd9"], ids=len
)
def test_a_whole_jpeg_needs_no_end_marker(name, instead):
    data = JPEGS[name][:-2] + instead
    np.testing.assert_array_equal(decode(data), decode(JPEGS[name]))
    assert verify(data) == ".jpg"


@pytest.mark.parametrize("name", JPEGS)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9", bytes(50_000)], ids=len)
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_jpeg_that_is_cut_short_is_refused_however_it_ends(name, ending, share):
    data = JPEGS[name][: int(share * len(JPEGS[name]))] + ending
    with pytest.raises(BadInput, match="truncated or damaged"):
        decode(data)


@pytest.mark.parametrize("name", JPEGS)
def test_a_jpeg_that_lost_a_packet_in_its_middle_is_refused(name):
    middle = len(JPEGS[name]) // 2
    with pytest.raises(BadInput, match="truncated or damaged"):
        decode(JPEGS[name][:middle] + JPEGS[name][middle + 300 :])


def test_half_a_jpeg_can_still_be_looked_at():
    shown = decode(JPEG[: len(JPEG) // 2] + b"\xff\xd9", strict=False)
    np.testing.assert_array_equal(shown[:16], decode(JPEG)[:16])


@pytest.mark.parametrize("options", [{}, {"restart_marker_blocks": 3}, {"optimize": True}])
def test_a_scene_that_really_is_mid_grey_is_read(options):
    scene = SCENE.copy()
    scene[64:] = 128
    assert error_of(encoded(scene, "JPEG", quality=95, **options), scene) < 3


@pytest.mark.parametrize(
    "data",
    [deep_png(TWELVE_BITS), deep_png(TWELVE_BITS[..., 1]), tiff(TWELVE_BITS), planar(TWELVE_BITS)],
    ids=len,
)
def test_twelve_bits_in_sixteen_are_read_by_the_bit_depth_which_the_refusal_names(data):
    np.testing.assert_array_equal(decode(data, Decoding(bit_depth=12))[..., 1], GREY)
    with pytest.raises(Refusal, match="only 12 of its 16 bits: give the camera's bit depth"):
        decode(data)


def test_too_small_a_bit_depth_is_refused_and_8_bit_files_ignore_it():
    with pytest.raises(Refusal, match="uses 16 bits, but its bit depth is set to 12"):
        decode(deep_png(DEEP), Decoding(bit_depth=12))
    np.testing.assert_array_equal(decode(encoded(SCENE), Decoding(bit_depth=12)), SCENE)


def test_a_16_bit_camera_in_the_dark_is_not_asked_for_its_bit_depth():
    noise = np.random.default_rng(0).normal(400, 30, (40, 60)).astype(np.uint16)
    assert decode(deep_png(noise)).max() < 3


@pytest.mark.parametrize("read", [decode, verify])
@pytest.mark.parametrize("data", [planar(DEEP), tiff(DEEP), deep_png(DEEP)], ids=len)
def test_a_truncated_16_bit_file_is_an_error(read, data):
    with pytest.raises(BadInput, match="truncated"):
        read(data[: len(data) * 5 // 6])


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L"])
def test_decoding_in_strips_changes_no_pixel(monkeypatch, mode):
    data = saved(PIL.Image.fromarray(SCENE).convert(mode), "PNG", icc_profile=swapped_profile())
    at_once = decode(data)
    monkeypatch.setattr("estimators.compute.strips.STRIP_PIXELS", 7 * 168)
    np.testing.assert_array_equal(decode(data), at_once)


def test_the_size_of_a_png_is_read_without_decoding_it(monkeypatch):
    data = encoded(SCENE)
    monkeypatch.setattr("PIL.PngImagePlugin.PngImageFile.load", lambda self: pytest.fail())
    assert size_of(data) == (168, 120)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (b"eXIf", exif_with(6).tobytes().removeprefix(b"Exif\0\0")),
        (b"tEXt", b"Raw profile type exif\0\nexif\n0\n" + exif_with(6).tobytes().hex().encode()),
        (b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0tiff:Orientation="6"'),
    ],
    ids=["exif", "text", "xmp"],
)
def test_an_orientation_after_a_pngs_pixels_counts(kind, content):
    chunk = io.BytesIO()
    PngImagePlugin.putchunk(chunk, kind, content)
    png = encoded(SCENE)
    data = png[:-12] + chunk.getvalue() + png[-12:]  # Before the chunk that ends it.
    assert size_of(data) == (120, 168)
    np.testing.assert_array_equal(decode(data), np.rot90(SCENE, -1))

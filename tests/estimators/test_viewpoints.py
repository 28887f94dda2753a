"""Polygons, perspectives and known objects, on scenes whose sizes are known."""

import cv2
import msgspec
import numpy as np
import pytest

from estimators.belt.shifts import shift_between
from estimators.errors import BadInput, Refusal
from estimators.files import modelfile
from estimators.files.geometry import ImageSize
from estimators.imaging.camera import Box, Setup
from estimators.imaging.gate import BLURRED, DARK, fault_in
from estimators.imaging.marked import Rectangle, parse_objects, parse_polygon
from estimators.imaging.measuring import measure_frame
from estimators.learning.models import Method
from estimators.mass.quantity import MASS
from estimators.psd.cells import Cells, Cover
from estimators.psd.estimator import features_of, outline, particles_in
from estimators.psd.model import UNCALIBRATED, CurveModel
from estimators.psd.particles import shapes_of
from estimators.psd.polygons import Outlines
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from estimators.simulation import moving_belt
from estimators.simulation.faces import FACE
from estimators.simulation.slant import SlantedCamera
from tests.drawn_stones import picture_of
from tests.pictures import face, film, rubble

SIZE = ImageSize(900, 700)
PLACES_PX = [(x, y) for x in (110, 450, 790) for y in (90, 350, 600)]
DIAMOND = parse_polygon("160,10 310,160 160,310 10,160")


def random_camera(rng):
    focal_px = rng.uniform(1000, 1800)
    return SlantedCamera(SIZE, focal_px, rng.uniform(1, 3) * focal_px, rng.uniform(0, 45))


def paint(labels, polygon, label):
    corners = ((np.array(polygon) - 0.5) * 16).round().astype(np.int32)
    # Four times as fine, since OpenCV paints a polygon's border too.
    fine = np.zeros(np.multiply(labels.shape, 4), np.uint8)
    cv2.fillPoly(fine, [corners * 4 + 24], 255, shift=4)
    labels[cv2.resize(fine, labels.shape[::-1], interpolation=cv2.INTER_AREA) > 127] = label


def ring(centre, diameter):
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return centre + diameter / 2 * np.column_stack([np.cos(angles), np.sin(angles)])


def shapes_in(labels, setup):
    cells = Cells(setup.region(labels), (1, 1)).within(setup.placement)
    return cells, shapes_of(cells, setup.pixel_mm)


def outside_of(polygon, image):
    inside = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [np.int32(polygon)], 1)
    return cv2.dilate(inside, np.ones((5, 5))) == 0


@pytest.mark.parametrize("seed", range(8))
def test_a_rectangle_gives_flat_discs_their_size_from_any_slant_and_any_first_corner(seed):
    rng = np.random.default_rng(seed)
    camera = random_camera(rng)
    mm_per_px = camera.distance_mm / camera.focal_px
    sizes_mm = rng.uniform(60, 90, len(PLACES_PX)) * mm_per_px
    labels = np.zeros(SIZE[::-1], np.int32)
    for label, (place, size_mm) in enumerate(zip(PLACES_PX, sizes_mm, strict=True), 1):
        rim = ring(camera.ground_at(*place), size_mm)
        paint(labels, [camera.pixel_of(*point) for point in rim], label)
    marked = camera.rectangle(600 * mm_per_px, 500 * mm_per_px)
    corners = (marked.corners * 2)[seed % 4 :][:4]
    sides_mm = (marked.width_mm, marked.length_mm)[:: -1 if seed % 2 else 1]
    if seed >= 4:
        corners, sides_mm = (corners[0], *corners[:0:-1]), sides_mm[::-1]
    setup = Setup(rectangle=Rectangle(corners, *sides_mm), image_size=SIZE)

    cells, shapes = shapes_in(labels, setup)

    assert shapes.width_mm == pytest.approx(sizes_mm, rel=0.02)
    assert shapes.length_mm == pytest.approx(sizes_mm, rel=0.02)
    top_left, bottom_right = setup.placement.to_image(np.array([(0, 0), setup.placement.size]))
    assert (top_left < bottom_right).all()
    put_back = cells.in_pixels(picture_of(labels), setup)
    assert np.count_nonzero(put_back != labels) < 0.06 * np.count_nonzero(labels)


@pytest.mark.parametrize("seed", range(8))
def test_two_balls_give_other_balls_their_size_all_over_the_photo(seed):
    rng = np.random.default_rng(seed)
    is_sideways = seed % 4 == 3  # A camera that looks across the belt.
    camera = SlantedCamera(SIZE, 1000, 2000, 35 + seed) if is_sideways else random_camera(rng)
    mm_per_px = camera.distance_mm / camera.focal_px
    sizes_mm = rng.uniform(60, 90, len(PLACES_PX)) * mm_per_px
    known = [camera.ball(rng.uniform(260, 300), 170, 70 * mm_per_px)]
    known.append(camera.ball(rng.uniform(590, 640), 520, 50 * mm_per_px))
    stones = [camera.ball(*place, size) for place, size in zip(PLACES_PX, sizes_mm, strict=True)]
    labels = np.zeros(SIZE[::-1], np.int32)
    for label, ball in enumerate(stones + known, 1):
        paint(labels, ring(ball.centre, ball.size_mm / ball.mm_per_px), label)
    size = SIZE
    if is_sideways:
        labels, size = labels.T.copy(), SIZE.turned
        known = [camera.ball(280, y, 60 * mm_per_px) for y in (170, 520)]
        known = [type(k)(k.kind, tuple(end[::-1] for end in k.ends), k.size_mm) for k in known]
        labels[labels > len(stones)] = 0

    _cells, shapes = shapes_in(labels, Setup(known_objects=tuple(known), image_size=size))

    # The two that give the scale are not among them.
    assert shapes.width_mm == pytest.approx(sizes_mm, rel=0.025)
    assert shapes.length_mm == pytest.approx(sizes_mm, rel=0.025)


def test_two_balls_far_apart_across_the_photo_leave_the_horizon_level():
    camera = SlantedCamera(SIZE, 1000, 1000, tilt_deg=30)
    known = (camera.ball(100, 200, 70), camera.ball(800, 520, 70))
    perspective = Setup(known_objects=known, image_size=SIZE).placement.perspective

    for x, y in PLACES_PX:
        found = perspective.mm_per_px / perspective.nearness(x, y)
        assert found == pytest.approx(camera.ball(x, y, 70).mm_per_px, rel=0.001)


def test_a_slanted_photo_of_stones_reads_as_the_same_stones_from_above():
    from_above = rubble(1, side=480).image
    camera = SlantedCamera(ImageSize(760, 620), 800, 400, tilt_deg=35)
    photo = camera.photograph(from_above, mm_per_px=0.6)
    print_edge = camera.rectangle(286, 286)

    def d50_mm(image, setup):
        return UNCALIBRATED.estimate([PSD.measure(image, setup)]).as_answer().d50_mm

    rectified = d50_mm(photo, Setup(polygon=print_edge.corners, rectangle=print_edge))
    assert rectified == pytest.approx(d50_mm(from_above, Setup(0.6)), rel=0.05)


def leaves(value):
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
    elif isinstance(value, str):
        yield from value.encode()
    elif value is not None:
        yield float(value)


@pytest.mark.parametrize("quantity", ["psd", "mass", "copper"])
def test_what_lies_outside_a_polygon_changes_no_feature(quantity):
    image = rubble(2).image
    polygon = DIAMOND
    if quantity == "copper":
        image = face(70)
        polygon = parse_polygon("130,52 198,120 130,188 62,120")
    other = image.copy()
    is_outside = outside_of(polygon, image)
    noise = np.random.default_rng(0).integers(0, 256, image.shape, np.uint8)
    if quantity == "copper":
        # The cabinet's black level is read from the darkest of the whole image.
        noise = np.maximum(noise, image)
        is_outside &= ~outside_of(FACE.corners, image)
        is_outside &= image[..., 1] > np.median(image[..., 1])
    other[is_outside] = noise[is_outside]
    setup = Setup(0.6, polygon=polygon)

    def numbers(image):
        packed = measure_frame(image, setup, [quantity]).features[quantity]
        features = QUANTITIES[quantity].unpack(packed)
        return list(leaves(msgspec.to_builtins(features, enc_hook=lambda array: array.tolist())))

    # The last bit of a sum depends on where its array lies in memory.
    assert numbers(other) == pytest.approx(numbers(image), rel=1e-5, abs=1e-7, nan_ok=True)


def test_stones_are_cut_at_the_polygon_and_the_rest_is_neither_belt_nor_load():
    labels = np.zeros((320, 320), np.int32)
    for label, centre in enumerate([(30, 30), (160, 160), (85, 85)], 1):
        cv2.circle(labels, centre, 20, label, -1)
    cover = np.where(labels, Cover.OUTLINED, Cover.FINES).astype(np.uint8)
    setup = Setup(1, polygon=DIAMOND, image_size=ImageSize(320, 320))
    region = setup.region(picture_of(labels))
    cells = Cells(labels[10:310, 10:310], (1, 1), cover[10:310, 10:310])

    stones = particles_in(region, cells, setup)
    features = features_of(region, cells, setup)

    assert stones.is_cut.tolist() == [False, True]
    assert stones.area_mm2 == pytest.approx([1257, 628], rel=0.06)
    assert features.frame_mm2 == pytest.approx(300**2 / 2, rel=0.015)
    assert features.fines_mm2 + features.outlined_mm2 == pytest.approx(features.frame_mm2, rel=0.01)


def test_masks_and_outlines_of_a_rectified_region_lie_on_the_original_image():
    image = rubble(3).image
    marked = Rectangle.parse("60,20 260,20 310,300 10,300 160 220")
    setup = Setup(rectangle=marked, polygon=DIAMOND)
    cells = outline(image, setup)

    mask = cells.in_pixels(image, setup)
    outlines = Outlines.trace(image, setup, cells).particles

    assert not mask[outside_of(DIAMOND, image)].any()
    largest = np.argsort([stone.size_mm for stone in outlines])[-5:]
    for index in largest:
        x, y = np.mean(outlines[index].polygon, axis=0).astype(int)
        assert mask[y, x] == index + 1


def test_the_gate_sees_only_the_inside():
    image = rubble(2).image
    is_outside = outside_of(DIAMOND, image)[..., None]
    setup = Setup(0.6, polygon=DIAMOND)
    blurred = cv2.GaussianBlur(image, (0, 0), 6)

    assert fault_in(np.where(is_outside, image, blurred), setup, True) == BLURRED
    assert fault_in(np.where(is_outside, image, image // 32), setup, True) == DARK
    assert fault_in(np.where(is_outside, 0, image), setup, True) is None


def test_mass_in_a_polygon_does_not_count_the_mirror_image():
    setup = Setup(polygon=parse_polygon("0,0 200,0 200,150"))
    empty = film(0, pieces=0).image
    is_outside = outside_of(setup.polygon, empty)[..., None]

    def cover(image, setup):
        return MASS.measure(image, setup).sketch.sums[0, 7, 0]

    for seed in (7, 8, 9):
        image = film(seed).image
        inside_only = np.where(is_outside, empty, image)
        assert cover(image, setup) == pytest.approx(cover(inside_only, Setup()), rel=0.25)


def test_the_belt_moves_by_the_length_of_a_slanted_polygon():
    belt = moving_belt.MovingBelt(np.random.default_rng(0), views=3, pieces_a_view=14)
    setup = Setup(moving_belt.MM_PER_PX, polygon=parse_polygon("0,0 160,40 160,160 0,120"))
    travelled_m = 24 * moving_belt.MM_PER_PX / 1000
    frames = [measure_frame(belt.frame_at(m), setup, ["mass"]) for m in (0, travelled_m, 0)]
    first, moved, standing = (MASS.unpack(frame.features["mass"]) for frame in frames)

    assert first.length_mm == pytest.approx(120 * moving_belt.MM_PER_PX, rel=0.015)
    assert shift_between(first.thumbnail, moved.thumbnail).views == pytest.approx(0.2, rel=0.03)
    assert shift_between(first.thumbnail, standing.thumbnail).views < 0.004


def test_photos_of_different_scales_are_mixed_by_mass():
    def photo(side_px, ball_px):
        labels = np.zeros((side_px, side_px), np.int32)
        cv2.circle(labels, (side_px // 2, side_px // 2), 30, 1, -1)
        objects = parse_objects(f"ball 5,30 {5 + ball_px},30 40")
        setup = Setup(known_objects=objects, image_size=ImageSize(side_px, side_px))
        return features_of(picture_of(labels), Cells(labels, (1, 1)), setup)

    # One stone of 52 mm, and one of 104 mm, which weighs eight times as much.
    grading = UNCALIBRATED.on_sieves([75]).estimate([photo(200, 40), photo(300, 20)])

    assert grading.value == pytest.approx([100 / 9], abs=0.2)


@pytest.mark.parametrize(
    ("part", "text", "cause"),
    [
        ("polygon", "0,0 100,100 100,0 0,100", "sides cross"),
        ("polygon", "0,0 100,100", "3 to 100 corners"),
        ("polygon", "0,0 50,50 100,100", "encloses less"),
        ("polygon", "0,0 nan,0 100,100", "outside the image"),
        ("polygon", "0,0 950,0 100,100", "outside the 900 x 700 image"),
        ("polygon", "0,0 900,690 900,700 0,10", "too thin"),
        ("rectangle", "0,0 300,300 300,0 0,300 100 100", "sides cross"),
        ("rectangle", "0,0 300,0 300,300 0,300 100", "four corners"),
        ("rectangle", "0,0 300,0 300,300 0,300 100 -1", "not above 0"),
        ("rectangle", "0,0 400,0 400,200 0,200 100 200", "swapped"),
        ("rectangle", "430,0 470,0 900,700 0,700 100 100", "would differ"),
        ("rectangle", "400,500 500,500 550,650 350,650 100 150", "horizon"),
        ("known_objects", "ball 10,10 15,10 100", "under 12 pixels"),
        ("known_objects", "ball 10,10 30,10 9000", "not between"),
        ("known_objects", "cube 10,10 30,10 90", "no known object"),
        ("known_objects", "ball 10,90 70,90 90; ball 10,150 70,150 90", "too close"),
        ("known_objects", "ball 10,50 30,50 90; ball 10,600 110,600 90", "would differ"),
        ("known_objects", "ball 10,400 40,400 90; ball 10,600 90,600 90", "horizon"),
        ("known_objects", "ruler 10,10 10,90 90; ruler 10,600 90,600 90", "across the view"),
        ("known_objects", "ball 10,300 70,300 90; ball 700,310 763,310 90", "side by side"),
        ("known_objects", "ball 400,40 420,40 90; ball 400,90 421,90 90", "span too little"),
        ("rectangle", "400,300 440,300 440,340 400,340 100 100", "span too little"),
        ("known_objects", "ball 1,1 30,1 9;" * 3, "no more"),
    ],
)
def test_absurd_geometry_is_refused_with_its_cause(part, text, cause):
    parse = {"polygon": parse_polygon, "rectangle": Rectangle.parse, "known_objects": parse_objects}
    with pytest.raises(BadInput, match=cause):
        Setup(**{part: parse[part](text)}).check_geometry(SIZE)


def test_a_region_or_a_scale_is_given_in_one_way():
    with pytest.raises(BadInput, match="either as a box"):
        Setup(roi=Box(0, 0, 9, 9), polygon=DIAMOND)
    with pytest.raises(BadInput, match="in one way"):
        Setup(1, known_objects=parse_objects("ball 10,10 30,10 90"))


def test_marks_hold_for_one_image_size_only():
    setup = Setup(0.6, polygon=DIAMOND, image_size=ImageSize(324, 320))
    with pytest.raises(Refusal, match="image size"):
        PSD.measure(rubble(2).image, setup)


def test_a_model_file_keeps_its_marks_in_a_format_that_an_older_beltlab_refuses():
    setup = Setup(polygon=DIAMOND, rectangle=Rectangle.parse("0,0 300,0 300,300 0,300 100 100"))
    data = modelfile.dumps(PSD, [CurveModel(method=Method(setup=setup), summary="")])

    assert modelfile.loads(PSD, data)[0].method.setup == setup
    assert rb"\"format\": 2" in data
    assert rb"\"format\": 1" in modelfile.dumps(PSD, [UNCALIBRATED])

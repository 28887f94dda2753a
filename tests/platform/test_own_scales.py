"""A stream's polygon and perspective, and hand-held photos with their own scale."""

import zipfile
from datetime import timedelta

import cv2
import msgspec
import numpy as np
import PIL.ExifTags
import PIL.Image
import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from beltlab.accounts.models import Role
from beltlab.agent_messages import SetupMessage
from beltlab.alerts.models import Alert
from beltlab.estimates.corrections import latest_of, save_correction
from beltlab.estimates.models import Lump
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.lab.models import SampleChange
from beltlab.quality.models import Comparison
from beltlab.streams.models import Stream
from beltlab.streams.setups import change_setup, create_stream
from beltlab.training.data_set_export import data_set
from estimators.errors import BadInput
from estimators.files.images import decode
from estimators.psd.editing import Edit, Tool
from tests.lumpy import answer_of, run_batch
from tests.pictures import encoded, rubble
from tests.plants import MONDAY, drain

SIEVE_BY_DIAMETER = 0.867
"""What the sizing gives for a disc."""
DIAMOND = [[160, 10], [310, 160], [160, 310], [10, 160]]
RECTANGLE = {
    "corners": [[40, 20], [280, 20], [310, 300], [10, 300]],
    "width_mm": 160,
    "length_mm": 180,
}


@pytest.fixture
def pile(site):
    return create_stream(site.plant, "pile", ["psd"], "stockpile")


def ball(size_mm, y=60, width_px=40):
    return {"kind": "ball", "ends": [[100, y], [100 + width_px, y]], "size_mm": size_mm}


def post(site, path, role=Role.OWNER, **body):
    response = site.api(role).post(f"/api/v1/{path}/", body, content_type="application/json")
    drain()
    return response


def passing_pct(frame):
    answer = answer_of(frame)
    return answer.value[list(answer.sieves_mm).index(22.4)]


def test_a_device_gives_a_scale_once_and_only_a_person_changes_it(site, pile):
    frame = site.send(rubble(1).image, stream=pile)
    device = site.api(Role.DEVICE, site.plant)

    def send(size_mm):
        body = {"known_objects": [ball(size_mm)]}
        return device.post(f"/api/v1/frames/{frame.pk}/scale/", body, "application/json")

    def stored_mm():
        return Frame.objects.get(pk=frame.pk).setup.known_objects[0]["size_mm"]

    assert [send(24).status_code, send(24).status_code] == [200, 200]
    refused = send(30)
    assert refused.status_code == 403
    assert "Only a person can change it" in refused.text
    assert stored_mm() == 24
    post(site, f"frames/{frame.pk}/scale", Role.LAB, known_objects=[ball(30)])
    assert send(24).status_code == 403
    assert stored_mm() == 30


def test_a_photo_is_refused_until_it_has_a_scale_and_follows_a_mended_one(site, pile):
    frame = site.send(rubble(1).image, stream=pile)
    drain()
    assert "mark a ball or a ruler" in answer_of(frame).reason

    response = post(site, f"frames/{frame.pk}/scale", Role.LAB, known_objects=[ball(24)])
    first = answer_of(frame)
    post(site, f"frames/{frame.pk}/scale", known_objects=[ball(48)])
    post(site, f"frames/{frame.pk}/scale", known_objects=[ball(48)])

    assert response.json()["region_mm_per_px"] == pytest.approx(0.6)
    assert "test" in response.json()["made_by"]
    assert answer_of(frame).largest_mm == pytest.approx(2 * first.largest_mm, rel=0.01)
    assert frame.estimates.count() == 3
    assert not site.browser().get(f"/frames/{frame.pk}/").context["beside"]
    assert pile.current_setup.known_objects is None


def test_photos_of_different_scales_and_sizes_make_one_sample(site, pile):
    near = site.send(rubble(1).image, "S1", stream=pile)
    far = site.send(rubble(2, side=256).image, "S1", MONDAY + timedelta(minutes=1), pile)
    site.lab("sample,sieve_mm,passing_pct\nS1,8,10\nS1,22.4,50\nS1,63,100")
    post(site, f"frames/{near.pk}/scale", known_objects=[ball(24)])
    assert Comparison.objects.get().estimate[1] == pytest.approx(passing_pct(near), abs=0.1)
    post(site, f"frames/{far.pk}/scale", known_objects=[ball(48), ball(48, y=200, width_px=50)])

    both = Comparison.objects.get()

    assert both.frames == 2
    # The far photo shows more than twice the mass.
    assert passing_pct(far) < both.estimate[1] < (passing_pct(far) + passing_pct(near)) / 2


def test_a_new_scale_outdates_a_correction_and_the_streams_sieves_still_reach_it(site, pile):
    frame = site.send(rubble(1).image, stream=pile)
    post(site, f"frames/{frame.pk}/scale", known_objects=[ball(24)], polygon=DIAMOND)

    def outlined():
        return OutlinedFrame(Frame.objects.get(pk=frame.pk))

    key = outlined().key
    edit = Edit(Tool.ADD, [(130, 130), (170, 130), (170, 170), (130, 170)])
    correction = save_correction(outlined(), None, [edit], "someone")
    change_setup(pile, {"sieves_mm": (5, 50)}, whole_past=True)
    drain()
    assert list(answer_of(frame).sieves_mm) == [5, 50]
    assert latest_of(outlined()) == correction

    post(site, f"frames/{frame.pk}/scale", known_objects=[ball(25)], polygon=DIAMOND)

    assert latest_of(outlined()) is None
    assert outlined().key != key
    (listed,) = site.api().get(f"/api/v1/frames/{frame.pk}/corrections/").json()["results"]
    assert listed["is_outdated"]


@pytest.mark.parametrize("objects", [[ball(24)], [ball(24), ball(24, y=260, width_px=60)]])
def test_the_editor_gives_a_drawn_stone_its_size_and_takes_no_ball_for_one(site, pile, objects):
    image = rubble(1).image.copy()
    cv2.circle(image, (120, 60), 20, (255, 0, 0), -1)
    frame = site.send(image, stream=pile)
    post(site, f"frames/{frame.pk}/scale", known_objects=objects, polygon=DIAMOND)
    placement = OutlinedFrame(Frame.objects.get(pk=frame.pk)).placement
    browser = site.browser()

    def tried(tool, x, y, radius_px, **more):
        angles = np.linspace(0, 2 * np.pi, 40)
        loop = (x, y) + radius_px * np.column_stack([np.cos(angles), np.sin(angles)])
        edits = [{"tool": tool, "points": placement.to_region(loop).tolist()}]
        body = {"base": 0, "edits": edits, **more}
        path = f"/frames/{frame.pk}/edit/try/"
        return browser.post(path, body, content_type="application/json").json()

    def words(tool, x, y, radius_px):
        return tried(tool, x, y, radius_px, look_at=placement.to_region((x, y)).tolist())["words"]

    # At that row the two balls would show 50 pixels wide, and the one 40.
    size_mm = float(words("add", 200, 160, 40).split()[-2])
    flat_mm = 80 * 24 / (50 if len(objects) == 2 else 40)
    assert size_mm == pytest.approx(SIEVE_BY_DIAMETER * flat_mm, rel=0.06)
    assert "gives the scale" in tried("add", 120, 60, 24)["error"]
    assert "Not measured" in words("fines", 120, 60, 60)
    assert tried("fines", 160, 160, 30)["mmPerPx"] == pytest.approx(0.6)
    x, y = placement.to_region((120, 60)).astype(int)
    red, green, _blue = decode(browser.get(f"/frames/{frame.pk}/region.jpg").content)[y, x]
    assert red > 200 > 50 > green


def test_a_samples_photos_show_as_one_curve_without_a_lab(site, pile):
    near = site.send(rubble(1).image, "S1", stream=pile)
    far = site.send(rubble(2, side=256).image, "S1", MONDAY + timedelta(minutes=1), pile)
    post(site, f"frames/{near.pk}/scale", known_objects=[ball(24)])
    page = site.browser().get(f"/frames/{near.pk}/")
    assert "from 1 of its photos" in page.text
    assert page.context["photo_sample"].left_out == [far]

    post(site, f"frames/{far.pk}/scale", known_objects=[ball(48)])

    both = site.browser().get(f"/frames/{near.pk}/").context["photo_sample"].answer
    assert both.particles == answer_of(near).particles + answer_of(far).particles
    assert answer_of(near).d50_mm < both.d50_mm < answer_of(far).d50_mm


def test_a_mended_scale_reaches_the_lump_the_comparison_and_what_was_learnt(site, pile):
    run_batch(site, stream=pile)
    frame = site.send(rubble(1).image, "S1", timezone.now(), pile)
    post(site, f"frames/{frame.pk}/scale", known_objects=[ball(480)])
    assert Lump.objects.get().size_mm == pytest.approx(answer_of(frame).largest_mm, rel=0.01)
    site.lab("sample,sieve_mm,passing_pct\nS1,8,10\nS1,22.4,50\nS1,63,100")
    drain()
    assert not SampleChange.objects.exists()

    post(site, f"frames/{frame.pk}/scale", known_objects=[ball(24)])

    assert not Lump.objects.exists()
    assert Alert.objects.get(kind=Alert.Kind.LUMP).ended_at
    assert Comparison.objects.get().estimate[1] == pytest.approx(passing_pct(frame), abs=0.1)
    assert "new scale" in SampleChange.objects.get().what


def test_marks_count_from_the_corner_of_the_upright_photo(site, pile):
    upright = rubble(1).image[:, :240]
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Orientation] = 6
    turned = ContentFile(encoded(np.rot90(upright), exif=exif), "turned.png")
    frames = [receive(pile, turned, MONDAY, "")[0], site.send(upright, stream=pile)]
    for frame in frames:
        post(site, f"frames/{frame.pk}/scale", known_objects=[ball(24), ball(24, 280, 50)])

    assert answer_of(frames[0]).value == pytest.approx(answer_of(frames[1]).value, abs=0.1)


def test_a_data_set_gives_no_photo_the_marks_of_another(site, pile):
    for stream, code in ((pile, "S1"), (site.crusher, "S2")):
        frame = site.send(rubble(1).image, code, stream=stream)
        post(site, f"frames/{frame.pk}/scale", known_objects=[ball(24)])
        site.lab(f"sample,sieve_mm,passing_pct\n{code},8,10\n{code},22.4,50\n{code},63,100")
    post(site, f"streams/{site.crusher.pk}/viewpoint", rectangle=RECTANGLE)

    with data_set(Stream.objects.get(pk=pile.pk), "psd", None) as file:
        assert b"ball 100,60 140,60 24" in zipfile.ZipFile(file).read("labels.csv")
    with pytest.raises(BadInput, match="another polygon or perspective"):
        data_set(Stream.objects.get(pk=site.crusher.pk), "psd", None)


def test_a_bad_scale_saves_nothing(site, pile):
    frame = site.send(rubble(1).image, stream=pile)
    fixed = site.send(rubble(1).image, stream=site.crusher)
    weighed = site.send(rubble(1).image, stream=create_stream(site.plant, "both", ["psd", "mass"]))
    for target, objects, cause in [
        (frame, [], "Mark a ball"),
        (frame, [ball(0)], "not above 0"),
        (frame, [ball(24, y=400)], "outside the 320 x 320 image"),
        (fixed, [ball(24)], "stockpile"),
        (weighed, [ball(24)], "particle size alone"),
    ]:
        response = post(site, f"frames/{target.pk}/scale", known_objects=objects)
        assert response.status_code == 400
        assert cause in response.json()["detail"]
    assert pile.setups.count() == site.crusher.setups.count() == 1
    with pytest.raises(BadInput, match="own scale"):
        change_setup(pile, {"mm_per_px": 1})
    with pytest.raises(BadInput, match="only particle sizes"):
        create_stream(site.plant, "heap", ["mass"], "stockpile")


def test_a_streams_marks_take_the_place_of_its_scale_and_are_another_view(site):
    frame = site.send(rubble(1).image, stream=site.crusher)
    drain()
    before = answer_of(frame)
    view = site.crusher.current_setup.view
    path = f"streams/{site.crusher.pk}/viewpoint"

    absurd = post(site, path, polygon=[[0, 0], [900, 0], [0, 90]])
    saved = post(site, path, polygon=DIAMOND, rectangle=RECTANGLE, whole_past=True).json()

    assert "outside the 320 x 320 image" in absurd.json()["detail"]
    assert (saved["mm_per_px"], saved["polygon"], saved["rectangle"]) == (None, DIAMOND, RECTANGLE)
    assert 0 < answer_of(frame).particles < before.particles
    assert view["region"] == [None, None] != site.crusher.current_setup.view["region"]
    outlines = site.api().get(f"/api/v1/frames/{frame.pk}/outlines/").json()
    for particle in outlines["particles"]:
        assert all(abs(x - 160) + abs(y - 160) < 154 for x, y in particle["polygon"])


def test_an_agent_gets_the_marks_or_is_told_to_upgrade(site):
    stream = site.crusher
    objects = [ball(24), ball(24, y=250, width_px=50)]
    post(site, f"streams/{stream.pk}/viewpoint", polygon=DIAMOND, known_objects=objects)
    setup = Stream.objects.get(pk=stream.pk).current_setup

    def fetched(**report):
        post(site, f"streams/{stream.pk}/heartbeat", local=True, **report)
        return site.api().get(f"/api/v1/setups/{setup.pk}/")

    assert msgspec.convert(fetched(network=2).json(), SetupMessage).as_setup() == setup.camera
    assert not setup.camera.objects_in_view
    assert "Upgrade it" in fetched().json()["detail"]

"""A new plant's first models, which lean on the samples of its sisters."""

from beltlab.accounts.models import Plant
from beltlab.training.gate import roll_back
from tests.sampled_streams import Cabinet


def test_a_new_plant_starts_from_its_sisters_and_never_from_another_tenant(site, outsider):
    Cabinet(outsider, "Foreign").sample(20)
    new = Cabinet(site, "New")
    new.sample(5, bias=1)
    new.review()
    assert new.live is None
    home = site.plant
    site.plant = Plant.objects.create(name="Sister")
    for name in "AB":
        Cabinet(site, name).sample(14)
    site.plant = home
    new.sample(1, bias=1)
    new.review()
    assert new.trust == "Leans on its sister plants: 6 of 10 samples"
    assert new.live.training_samples.count() == 34
    assert len(new.live.figures["plants_left_out"]) == 2
    assert new.live.figures["rmse"] < 1
    page = site.browser(plant=home).get(f"/models/{new.live.pk}/").text
    assert "28 results of plants in which you have no role" in page
    assert "Sister" not in page


def test_a_challenger_does_not_keep_a_plant_leaning_on_its_sisters(cabinet):
    Cabinet(cabinet.site, "Sister").sample(14)
    cabinet.sample(6)
    first = cabinet.train()
    second = cabinet.train()
    assert cabinet.live == first
    assert second.is_provisional
    cabinet.sample(4)
    cabinet.review()
    assert not cabinet.live.is_provisional
    roll_back(cabinet.live, "a scientist")
    cabinet.sample(1)
    cabinet.review()
    assert cabinet.live == first
    assert cabinet.stream.versions.count() == 4

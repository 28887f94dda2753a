import pytest
from django.apps import apps

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import TenancyError, TenantManager, TenantModel, tenant
from beltlab.streams.models import Stream

SHARED_BY_ALL = {"User", "Organisation", "WorkerPulse"}
OURS = [model for model in apps.get_models() if model.__module__.startswith("beltlab.")]
OF_TENANTS = [model for model in OURS if model.__name__ not in SHARED_BY_ALL]


@pytest.mark.parametrize("model", OF_TENANTS)
def test_every_model_is_scoped_and_cannot_be_read_outside_a_tenant(db, model):
    assert issubclass(model, TenantModel)
    assert isinstance(model._base_manager, TenantManager)
    assert isinstance(model._default_manager, TenantManager)
    with pytest.raises(TenancyError):
        model.objects.count()


def test_reads_and_bulk_writes_stay_inside_the_tenant(site, outsider):
    assert list(Plant.objects.all()) == [site.plant]
    assert Stream.objects.update(kind="bench") == 2
    Stream.objects.all().delete()
    with outsider.scope():
        assert [stream.kind for stream in Stream.objects.all()] == ["belt", "belt"]


def test_a_kept_queryset_follows_the_tenant_of_the_moment(site, outsider):
    plants = Plant.objects.all()
    with outsider.scope():
        assert list(plants) == [outsider.plant]


def test_no_tenant_is_not_every_tenant(site):
    with tenant(None), pytest.raises(TenancyError):
        list(Plant.objects.all())


def test_a_foreign_key_is_not_followed_into_another_tenant(site, outsider):
    with pytest.raises(Plant.DoesNotExist):
        _ = Stream(plant_id=outsider.plant.pk).plant


@pytest.mark.parametrize(
    "write",
    [
        lambda other: Plant.objects.create(name="x", organisation=other.organisation),
        lambda other: Stream.objects.create(name="x", plant=other.plant),
        lambda other: Stream.objects.create(name="x", plant_id=other.plant.pk),
        lambda other: Stream.objects.bulk_create([Stream(name="x", plant_id=other.plant.pk)]),
        lambda other: Stream.objects.bulk_update([other.belt], ["name"]),
        lambda other: Stream.objects.update(plant=other.plant),
        lambda other: Plant.objects.update(organisation=other.organisation),
        lambda other: other.plant.save(),
        lambda other: other.belt.delete(),
        lambda other: Plant.objects.raw("SELECT * FROM accounts_plant"),
    ],
)
def test_no_write_reaches_or_points_at_another_tenant(site, outsider, write):
    with pytest.raises(TenancyError):
        write(outsider)


def test_evidence_is_never_changed(site):
    with pytest.raises(TypeError, match="never changed"):
        site.belt.setups.get().save()

"""Exporting and deleting an organisation, with tables that neither has been told of."""

import io
import json
import zipfile
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, models

from beltlab.accounts.members import add_member, set_password
from beltlab.accounts.models import Organisation, Role, Token, User
from beltlab.accounts.tenancy import TenantModel, tenant
from beltlab.alerts.models import Webhook
from beltlab.backups import deleting
from beltlab.backups.auditing import audit_storage
from beltlab.backups.deleting import delete_organisation
from beltlab.backups.exporting import export_organisation
from beltlab.backups.files import named_files, stored_files
from beltlab.backups.ownership import tenant_rows
from beltlab.backups.tables import rows_of, tables
from beltlab.frames.models import Frame
from beltlab.jobs.outages import StorageDown
from beltlab.pipeline.timetable import ask_for_erasing
from beltlab.quality.scale_zero import note_zero
from frontend.views import export_and_deletion
from tests.belt_signals import at, post, readings
from tests.pictures import encoded, film
from tests.plants import drain

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def newcomer(transactional_db):
    """A tenant's model that exists only in this test, with awkward kinds of field."""

    class Newcomer(TenantModel):
        secret = models.TextField()
        file = models.FileField()
        pause = models.DurationField(default=timedelta(seconds=90))
        streams = models.ManyToManyField("streams.Stream", related_name="+")
        author = models.ForeignKey(User, models.PROTECT, related_name="+")
        twin = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

        class Meta(TenantModel.Meta):
            app_label = "runtime"

    with connection.schema_editor() as editor:
        editor.create_model(Newcomer)
    yield Newcomer
    with connection.schema_editor() as editor:
        editor.delete_model(Newcomer)
    for model in (Newcomer, Newcomer.streams.through):
        del apps.all_models["runtime"][model._meta.model_name]
    apps.clear_cache()


def fill(site, newcomer, seeds):
    name = site.organisation.name
    pk = site.organisation.pk
    default_storage.delete_folder(str(pk))
    site.weigh(seeds)
    post(site, site.belt, readings(0, 10, t_per_h=100))
    with site.scope():
        note_zero(site.belt, at(0), 0.5)
        add_member("both@example.org", Role.VIEWER)
        author, _ = add_member(f"{name}@example.org", Role.OWNER)
        set_password(author)
        file = default_storage.save(f"{pk}/new/a", ContentFile(name.encode()))
        row = newcomer.objects.create(secret=f"{name}-hush", file=file, author=author)
        row.streams.add(site.belt)
        newcomer.objects.update(twin=row)
    drain()


def exported(site):
    with tenant(None):
        data = b"".join(export_organisation(site.organisation.pk))
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def table(export, name):
    return [json.loads(line) for line in export[f"tables/{name}.jsonl"].splitlines()]


def test_an_export_has_all_of_one_organisation_and_no_secret(site, outsider, newcomer):
    fill(site, newcomer, range(3))
    fill(outsider, newcomer, range(3, 5))
    Webhook.objects.create(url="https://hooks.example.org/in?key=ours-hush", secret="s")
    export = exported(site)

    for model in tables(apps):
        if issubclass(model, TenantModel):
            rows = table(export, model._meta.label_lower)
            assert len(rows) == model.objects.count()
            assert {row["organisation_id"] for row in rows} <= {site.organisation.pk}
    assert [row["stream_id"] for row in table(export, "runtime.newcomer_streams")] == [site.belt.pk]
    assert len(table(export, "estimates.beltminute")) == 1
    assert len(table(export, "quality.scalezero")) == 1
    emails = {row["email"] for row in table(export, "accounts.user")}
    assert emails == {"ours@example.org", "both@example.org"}
    files = {name.removeprefix("files/") for name in export if name.startswith("files/")}
    assert files == set(stored_files(str(site.organisation.pk)))
    assert len(files) == 5
    frame = table(export, "frames.frame")[0]
    assert export[f"files/{frame['image']}"] == encoded(film(0).image)
    assert frame["sha256"]

    password = User.objects.get(email="ours@example.org").password
    everything = b"".join(export.values()).decode("latin-1")
    for unwanted in (password, Token.objects.get().sha256, "ours-hush", "other works"):
        assert unwanted not in everything


def test_an_export_names_the_files_that_the_storage_has_lost(site):
    lost = site.send(film(1).image).image.name
    default_storage.delete(lost)
    assert exported(site)["missing.txt"].decode().split() == [lost]


def test_deleting_leaves_nothing_of_one_and_all_of_the_other(site, outsider, newcomer):
    fill(outsider, newcomer, range(2))
    fill(site, newcomer, range(14))
    assert site.train().state == "done"
    theirs = exported(outsider)
    folder = str(site.organisation.pk)

    with tenant(None):
        delete_organisation(site.organisation.pk)

    assert exported(outsider) == theirs
    assert list(stored_files(folder)) == []
    assert set(stored_files(str(outsider.organisation.pk))) == named_files(outsider.organisation.pk)
    for model in tables(apps):
        if issubclass(model, TenantModel):
            assert not rows_of(model).exclude(organisation=outsider.organisation).exists()
    assert {user.email for user in User.objects.all()} == {"other@example.org", "both@example.org"}

    late = default_storage.save(f"{folder}/models/late", ContentFile(b"from a worker under way"))
    assert late in audit_storage(deep=False, remove_spare=True).spare
    assert not default_storage.exists(late)


def test_the_commands_overwrite_no_file_and_delete_only_when_confirmed(site, beltlab, tmp_path):
    assert beltlab("export-organisation", "ours", "ours.zip").status == 0
    file = tmp_path / "ours.zip"
    assert zipfile.is_zipfile(file)
    assert file.stat().st_mode & 0o077 == 0
    assert "exists already" in beltlab("export-organisation", "other", "ours.zip").err
    for unconfirmed in ([], ["--confirm", "other"]):
        assert "Nothing was deleted" in beltlab("delete-organisation", "ours", *unconfirmed).err
    assert beltlab("delete-organisation", "ours", "--confirm", "ours").status == 0
    assert [organisation.name for organisation in Organisation.objects.all()] == ["other"]


def test_the_page_and_the_command_say_so_if_files_remain(site, outsider, beltlab, monkeypatch):
    def refuse(folder):
        raise StorageDown("The bucket refuses.")

    monkeypatch.setattr(default_storage, "delete_folder", refuse)
    # As if the owner had just given their password.
    monkeypatch.setattr(export_and_deletion, "reauthentication_required", lambda view: view)
    answer = site.browser().post("/organisation/delete/", {"name": "ours"}, follow=True)
    assert "some of its files remain" in answer.text
    deleted = beltlab("delete-organisation", "other", "--confirm", "other")
    assert deleted.status == 2
    assert "audit-storage --remove-spare" in deleted.err
    assert not Organisation.objects.exists()


def test_a_large_organisation_is_closed_at_once_and_jobs_delete_it(
    site, outsider, newcomer, monkeypatch
):
    fill(outsider, newcomer, range(1))
    fill(site, newcomer, range(4))
    theirs = exported(outsider)
    api = site.api()
    browser = site.browser()
    waiting = site.send(film(5).image)
    monkeypatch.setattr(deleting, "ROWS_AT_A_TIME", 4)
    monkeypatch.setattr(deleting, "A_JOB_S", 0.2)

    with tenant(None):
        assert not delete_organisation(site.organisation.pk, within_s=0)
    assert api.get("/api/v1/plants/").status_code == 401
    assert browser.get("/").status_code == 403
    assert [organisation.name for organisation in Organisation.objects.all()] == ["other"]
    drain()
    assert Frame.objects.filter(pk=waiting.pk, estimates=None).exists()

    left_to_the_end = set()
    delete_the_rest = deleting._delete_the_rest

    def note_the_rest(pk):
        left_to_the_end.update(rows.model.__name__ for rows in tenant_rows(pk) if rows.exists())
        delete_the_rest(pk)

    monkeypatch.setattr(deleting, "_delete_the_rest", note_the_rest)
    ask_for_erasing()
    drain()

    # The newcomer points at itself.
    assert left_to_the_end == {"Membership", "Job", "Newcomer"}
    assert not any(rows.exists() for rows in tenant_rows(site.organisation.pk))
    assert list(stored_files(str(site.organisation.pk))) == []
    assert exported(outsider) == theirs
    assert Organisation.including_closed.count() == 1
    assert {user.email for user in User.objects.all()} == {"other@example.org", "both@example.org"}

"""The addresses of the pages. Those of people and alerts are in `people_urls.py`."""

from django.urls import include, path

from frontend.admin.site import site
from frontend.views import (
    agreement,
    assets,
    batches,
    evidence,
    frame_images,
    frames,
    furnace,
    lab_entry,
    lab_files,
    live,
    overview,
    particles,
    plants,
    products,
    reports,
    sample_match,
    samples,
    setup,
    streams,
)

urlpatterns = [
    path("", overview.all_plants, name="overview"),
    path("", include("frontend.people_urls")),
    path("admin/", site.urls),
    # Plants and streams
    path("plants/new/", plants.new_plant, name="new-plant"),
    path("plants/<int:pk>/", overview.one_plant, name="plant"),
    path("plants/<int:pk>/settings/", plants.plant_settings, name="plant-settings"),
    path("plants/<int:pk>/streams/new/", setup.new_stream, name="new-stream"),
    path("streams/<int:pk>/", streams.stream, name="stream"),
    path("streams/<int:pk>/setup/", setup.stream_setup, name="stream-setup"),
    path("streams/<int:pk>/setup/trial/", setup.trial, name="setup-trial"),
    path("streams/<int:pk>/setup/picture/", setup.ask_for_picture, name="ask-for-picture"),
    path("streams/<int:pk>/retention/", setup.retention, name="retention"),
    path("streams/<int:pk>/live/", live.live, name="live"),
    path("streams/<int:pk>/live.jpg", live.picture, name="live-picture"),
    path("streams/<int:pk>/token/", setup.device_token, name="device-token"),
    path("streams/<int:pk>/report/", overview.one_stream, name="stream-report"),
    path("streams/<int:pk>/evidence/", evidence.period, name="evidence"),
    path("streams/<int:pk>/furnace/", furnace.furnace, name="furnace"),
    # Batches and products
    path("streams/<int:pk>/batches/start/", batches.start_batch, name="start-batch"),
    path("batches/<int:pk>/", overview.batch, name="batch"),
    path("batches/<int:pk>/end/", batches.end_batch, name="end-batch"),
    path("products/", products.products, name="products"),
    path("products/new/", products.product, name="new-product"),
    path("products/<int:pk>/", products.product, name="product"),
    # Reports
    path("reports/", reports.reports, name="reports"),
    path("reports/<int:pk>/pdf/", reports.download_report, {"extension": "pdf"}, name="report-pdf"),
    path(
        "reports/<int:pk>/xlsx/", reports.download_report, {"extension": "xlsx"}, name="report-xlsx"
    ),
    path("schedules/<int:pk>/remove/", reports.remove_schedule, name="remove-schedule"),
    # Set-ups, models and frames
    path("setups/<int:pk>/", evidence.setup, name="setup"),
    path("models/<int:pk>/", evidence.model, name="model"),
    path("models/<int:pk>/report/", evidence.model_report, name="model-report"),
    path("frames/<int:pk>/particles/", particles.particles, name="particles"),
    path("frames/<int:pk>/", frames.frame, name="frame"),
    path(
        "frames/<int:pk>/thumbnail.jpg",
        frame_images.preview,
        {"side_px": frame_images.THUMBNAIL_SIDE_PX},
        name="thumbnail",
    ),
    path(
        "frames/<int:pk>/preview.jpg",
        frame_images.preview,
        {"side_px": frame_images.PREVIEW_SIDE_PX},
        name="preview",
    ),
    path("frames/<int:pk>/outlines.svg", frame_images.outlines, name="outlines"),
    path("frames/<int:pk>/defects.png", frame_images.defects, name="defects"),
    path("frames/<int:pk>/original/", frame_images.original, name="original"),
    # Lab results
    path("lab/", lab_files.home, name="lab"),
    path("lab/export/", lab_files.export, name="lab-export"),
    path("lab/template/", lab_files.template, name="lab-template"),
    path("lab/drafts/<int:pk>/", lab_files.draft, name="lab-draft"),
    path("lab/imports/<int:pk>/", lab_files.imported, name="lab-import"),
    path("lab/imports/<int:pk>/original/", lab_files.original, name="lab-original"),
    path("lab/imports/<int:pk>/undo/", lab_files.undo, name="lab-undo"),
    path("lab/profiles/<int:pk>/forget/", lab_files.forget_layout, name="lab-forget"),
    path("plants/<int:pk>/enter/<slug:kind>/", lab_entry.type_result, name="enter"),
    path("lab/results/<int:pk>/correct/", lab_entry.correct, name="correct"),
    path("lab/results/<int:pk>/retract/", lab_entry.retract, name="retract"),
    # Samples, and the camera against the lab
    path("samples/", samples.samples, name="samples"),
    path("samples/<int:pk>/", samples.sample, name="sample"),
    path("samples/<int:pk>/match/", sample_match.match, name="match"),
    path("samples/<int:pk>/label/", samples.label, name="label"),
    path("streams/<int:pk>/take-sample/", samples.take, name="take-sample"),
    path("against-lab/", agreement.against_lab, name="agreement"),
    path("against-lab/<int:pk>/", agreement.comparison, name="comparison"),
    path("charts.js", assets.chart_library, name="chart-library"),
]

from django.urls import path

from beltlab.api import (
    agents,
    alerts,
    batches,
    belt_readings,
    bundles,
    cabinet,
    comparisons,
    estimates,
    frames,
    lab,
    particles,
    plants,
    reports,
    rollups,
    tables,
    training,
    viewpoints,
)
from beltlab.tables.catalogue import TABLES

app_name = "api"
urlpatterns = [
    path("plants/", plants.PlantList.as_view()),
    path("streams/", plants.StreamList.as_view()),
    # Frames and the agent.
    path("streams/<int:pk>/frames/", frames.FrameUpload.as_view(), name="frames"),
    path("frames/<int:pk>/outlines/", frames.FrameOutlines.as_view()),
    path("streams/<int:pk>/viewpoint/", viewpoints.StreamViewpoint.as_view()),
    path("frames/<int:pk>/scale/", viewpoints.FrameScale.as_view()),
    path("frames/<int:pk>/corrections/", frames.FrameCorrections.as_view()),
    path("frames/<int:pk>/set-aside/", frames.SettingAside.as_view()),
    path("frames/<int:pk>/bring-back/", frames.BringingBack.as_view()),
    path("streams/<int:pk>/set-aside-frames/", frames.SetAsideFrames.as_view()),
    path("streams/<int:pk>/bundles/", bundles.BundleUpload.as_view()),
    path("streams/<int:pk>/features/", agents.FeatureUpload.as_view()),
    path("streams/<int:pk>/heartbeat/", agents.Heartbeat.as_view()),
    path("streams/<int:pk>/belt-readings/", belt_readings.BeltReadingUpload.as_view()),
    path("setups/<int:pk>/", agents.AgentSetup.as_view()),
    path("setups/<int:pk>/graphs/", agents.AgentGraphs.as_view()),
    # A cabinet's reference piece.
    path("streams/<int:pk>/cabinet/", cabinet.Cabinet.as_view()),
    path("streams/<int:pk>/reference-piece/", cabinet.ReferencePieceNaming.as_view()),
    path("streams/<int:pk>/cabinet-checks/", cabinet.CheckUpload.as_view()),
    # Estimates and their totals.
    path("estimates/", estimates.EstimateList.as_view()),
    path("streams/<int:pk>/flow/", rollups.StreamFlow.as_view()),
    path("streams/<int:pk>/rollups/", rollups.RollupList.as_view()),
    path("particles/", particles.ParticleList.as_view()),
    *[tables.table_path(table) for table in TABLES],
    # The lab.
    path("plants/<int:pk>/lab-imports/", lab.LabFileUpload.as_view()),
    path("plants/<int:pk>/lab-export/", lab.LabResultExport.as_view()),
    path("plants/<int:pk>/lab-results/", lab.LabResultList.as_view()),
    path("lab-results/<int:pk>/retraction/", lab.LabResultRetraction.as_view()),
    path("streams/<int:pk>/samples/", lab.SampleTaking.as_view()),
    path("comparisons/", comparisons.ComparisonList.as_view()),
    # Training.
    path("streams/<int:pk>/training-runs/", training.TrainingRunStart.as_view()),
    path("training-runs/<int:pk>/", training.TrainingRunDetail.as_view()),
    path("training-runs/<int:pk>/cancellation/", training.TrainingRunCancellation.as_view()),
    path("training-runs/<int:pk>/use/", training.TaughtOutlinesUse.as_view()),
    path("training-runs/<int:pk>/roll-back/", training.TaughtOutlinesRollBack.as_view()),
    # Products and batches.
    path("products/", batches.ProductList.as_view()),
    path("streams/<int:pk>/batches/", batches.BatchList.as_view()),
    path("batches/<int:pk>/end/", batches.BatchEnd.as_view()),
    # Reports.
    path("overview/", reports.OverviewReport.as_view()),
    path("plants/<int:pk>/report/", reports.PlantReport.as_view()),
    path("streams/<int:pk>/report/", reports.StreamReport.as_view()),
    path("batches/<int:pk>/report/", reports.BatchReport.as_view()),
    path("agreement/", reports.AgreementReport.as_view()),
    path("reports/", reports.IssuedReportList.as_view()),
    path("reports/<int:pk>/pdf/", reports.IssuedReportFile.as_view(), {"extension": "pdf"}),
    path("reports/<int:pk>/xlsx/", reports.IssuedReportFile.as_view(), {"extension": "xlsx"}),
    # Alerts.
    path("alerts/", alerts.AlertList.as_view(), name="alerts"),
    path("alerts/<int:pk>/photo/", alerts.AlertPhoto.as_view(), name="alert-photo"),
    path(
        "alerts/<int:pk>/acknowledgement/",
        alerts.AlertAcknowledgement.as_view(),
        name="acknowledgement",
    ),
]

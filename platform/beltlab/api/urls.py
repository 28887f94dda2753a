from django.urls import path

from beltlab.api import agents, alerts, batches, lab, reports, training, views

app_name = "api"
urlpatterns = [
    path("plants/", views.Plants.as_view()),
    path("plants/<int:pk>/lab-imports/", lab.Imports.as_view()),
    path("plants/<int:pk>/lab-export/", lab.Export.as_view()),
    path("plants/<int:pk>/lab-results/", lab.Results.as_view()),
    path("lab-results/<int:pk>/retraction/", lab.Retraction.as_view()),
    path("streams/<int:pk>/samples/", lab.Samples.as_view()),
    path("streams/", views.Streams.as_view()),
    path("streams/<int:pk>/frames/", views.Frames.as_view(), name="frames"),
    path("streams/<int:pk>/flow/", views.StreamFlow.as_view()),
    path("streams/<int:pk>/rollups/", views.Rollups.as_view()),
    path("streams/<int:pk>/features/", agents.FeatureUpload.as_view()),
    path("streams/<int:pk>/heartbeat/", agents.Heartbeat.as_view()),
    path("setups/<int:pk>/", agents.AgentSetup.as_view()),
    path("frames/<int:pk>/outlines/", views.FrameOutlines.as_view()),
    path("estimates/", views.Estimates.as_view()),
    path("comparisons/", views.Comparisons.as_view()),
    *training.urlpatterns,
    *batches.urlpatterns,
    *reports.urlpatterns,
    *alerts.urlpatterns,
]

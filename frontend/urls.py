from allauth.account import views as allauth
from django.urls import path

from frontend.views import agreement, assets, entry, frames, furnace, lab, overview, setup, streams

urlpatterns = [
    path("", overview.all_plants, name="overview"),
    path("welcome/", entry.welcome, name="welcome"),
    path("sign-in/", entry.sign_in, name="account_login"),
    path("sign-out/", allauth.logout, name="account_logout"),
    path("password/", allauth.password_change, name="account_change_password"),
    path("inactive/", allauth.account_inactive, name="account_inactive"),
    path("organisations/<int:pk>/enter/", entry.switch, name="switch"),
    path("plants/new/", setup.new_plant, name="new-plant"),
    path("plants/<int:pk>/", overview.one_plant, name="plant"),
    path("plants/<int:pk>/streams/new/", setup.new_stream, name="new-stream"),
    path("streams/<int:pk>/", streams.stream, name="stream"),
    path("streams/<int:pk>/setup/", setup.stream_setup, name="stream-setup"),
    path("streams/<int:pk>/token/", setup.device_token, name="device-token"),
    path("streams/<int:pk>/train/<slug:quantity>/", streams.train, name="train"),
    path("models/<int:pk>/make-live/", streams.make_live, name="make-live"),
    path("frames/<int:pk>/", frames.frame, name="frame"),
    path("frames/<int:pk>/thumbnail.jpg", frames.preview, {"side_px": 320}, name="thumbnail"),
    path("frames/<int:pk>/preview.jpg", frames.preview, {"side_px": 2048}, name="preview"),
    path("frames/<int:pk>/outlines.svg", frames.outlines, name="outlines"),
    path("frames/<int:pk>/defects.png", frames.defects, name="defects"),
    path("streams/<int:pk>/furnace/", furnace.furnace, name="furnace"),
    path("frames/<int:pk>/original/", frames.original, name="original"),
    path("lab/", lab.upload, name="lab"),
    path("lab/imports/<int:pk>/", lab.imported, name="lab-import"),
    path("lab/imports/<int:pk>/original/", lab.original, name="lab-original"),
    path("against-lab/", agreement.against_lab, name="agreement"),
    path("against-lab/<int:pk>/", agreement.comparison, name="comparison"),
    path("charts.js", assets.chart_library, name="chart-library"),
]

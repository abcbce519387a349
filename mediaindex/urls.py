"""The routes of every feature: its `urlpatterns` at the root, and its `api_urlpatterns` in api/."""

from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from mediaindex.accounts import urls as accounts
from mediaindex.catalogue import urls as catalogue
from mediaindex.clips import urls as clips
from mediaindex.cuts import urls as cuts
from mediaindex.dialogue import urls as dialogue
from mediaindex.exports import urls as exports
from mediaindex.jobs import urls as jobs
from mediaindex.libraries import urls as libraries
from mediaindex.maintenance import urls as maintenance
from mediaindex.playback import urls as playback
from mediaindex.purging import urls as purging
from mediaindex.ratings import urls as ratings
from mediaindex.review import urls as review
from mediaindex.search import urls as search
from mediaindex.team import urls as team
from mediaindex.training import urls as training
from mediaindex.web import urls as web
from mediaindex.webhooks import urls as webhooks

admin.autodiscover()

handler404 = "mediaindex.web.errors.handle_not_found"

api_urlpatterns = [
    *accounts.api_urlpatterns,
    *catalogue.api_urlpatterns,
    *clips.api_urlpatterns,
    *cuts.api_urlpatterns,
    *dialogue.api_urlpatterns,
    *exports.api_urlpatterns,
    *jobs.api_urlpatterns,
    *libraries.api_urlpatterns,
    *maintenance.api_urlpatterns,
    *playback.api_urlpatterns,
    *purging.api_urlpatterns,
    *ratings.api_urlpatterns,
    *review.api_urlpatterns,
    *search.api_urlpatterns,
    *team.api_urlpatterns,
    *training.api_urlpatterns,
    *web.api_urlpatterns,
    *webhooks.api_urlpatterns,
]
urlpatterns = [
    *accounts.urlpatterns,
    *catalogue.urlpatterns,
    *clips.urlpatterns,
    *cuts.urlpatterns,
    *exports.urlpatterns,
    *jobs.urlpatterns,
    *libraries.urlpatterns,
    *purging.urlpatterns,
    *ratings.urlpatterns,
    *review.urlpatterns,
    *search.urlpatterns,
    *team.urlpatterns,
    *training.urlpatterns,
    *web.urlpatterns,
    *webhooks.urlpatterns,
    path("api/", include((api_urlpatterns, "api"))),
    # The admin's own form would check the old password without the sign-in delay.
    path("admin/password_change/", RedirectView.as_view(pattern_name="password")),
    path("admin/", admin.site.urls),
]

from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.clips import api, views

router = SimpleRouter()
router.register("clips", api.ClipViewSet, "clip")

urlpatterns = [path("clips/", views.show_clips, name="clips")]

api_urlpatterns = router.urls

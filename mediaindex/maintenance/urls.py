from rest_framework.routers import SimpleRouter

from mediaindex.maintenance import api

router = SimpleRouter()
router.register("restore-pauses", api.RestorePauseViewSet, "restore-pause")

api_urlpatterns = [
    *router.urls,
]

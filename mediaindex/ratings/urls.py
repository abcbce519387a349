from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.ratings import api, views

router = SimpleRouter()
router.register("ratings", api.RatingViewSet, "rating")

urlpatterns = [path("catalogue/ratings/", views.show_ratings, name="ratings")]

api_urlpatterns = router.urls

from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.libraries.views.imports import show_label_import
from mediaindex.training.api import concepts, labels, versions
from mediaindex.training.api.versions import ProductionViewSet
from mediaindex.training.views.concepts import edit_concept, show_concepts
from mediaindex.training.views.versions import show_labels, show_version, show_versions

router = SimpleRouter()
router.register("models", versions.VersionViewSet, "version")
router.register("model-import", versions.VersionImportViewSet, "version-import")
router.register("training", versions.RunViewSet, "run")
router.register("label-imports", labels.LabelSourceViewSet, "label-import")
router.register("concepts", concepts.ConceptViewSet, "concept")

urlpatterns = [
    path("models/", show_versions, name="models"),
    path("models/versions/<slug:name>/", show_version, name="version"),
    path("models/labels/", show_labels, name="labels"),
    path("models/labels/import/", show_label_import, name="label-import"),
    path("models/concepts/", show_concepts, name="concepts"),
    path("models/concepts/new/", edit_concept, name="new-concept"),
    path("models/concepts/<slug:name>/edit/", edit_concept, name="edit-concept"),
]
api_urlpatterns = [
    path("labels/", labels.LabelCountsView.as_view(), name="labels"),
    path("concept-preview/", concepts.ConceptPreviewView.as_view(), name="concept-preview"),
    path("production/", ProductionViewSet.as_view({"get": "show"}), name="production"),
    path("production/log/", versions.PromotionLogView.as_view(), name="production-log"),
    path("production/rollback/", ProductionViewSet.as_view({"post": "rollback"}), name="rollback"),
    path("production/rescore/", ProductionViewSet.as_view({"post": "rescore"}), name="rescore"),
    *router.urls,
]

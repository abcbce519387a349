from django.urls import path
from rest_framework.routers import SimpleRouter

from mediaindex.libraries.api import files, libraries, metadata_import, uploads
from mediaindex.libraries.views.files import show_files
from mediaindex.libraries.views.imports import show_sheet_import
from mediaindex.libraries.views.libraries import show_libraries

router = SimpleRouter()
router.register("catalogue/rows", metadata_import.PendingRowViewSet, "catalogue-row")
router.register("files", files.FileViewSet, "file")
router.register("libraries", libraries.LibraryViewSet, "library")
router.register("uploads", uploads.UploadViewSet, "upload")

urlpatterns = [
    path("files/", show_files, name="files"),
    path("files/import/", show_sheet_import, name="sheet-import"),
    path("libraries/", show_libraries, name="libraries"),
]
api_urlpatterns = [
    path("files/upload/", uploads.WholeUploadView.as_view(), name="file-upload"),
    path("catalogue/import/", metadata_import.SpreadsheetView.as_view(), name="catalogue-import"),
    *router.urls,
]

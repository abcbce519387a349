"""Admin classes for word lists and corrections."""

from django.contrib import admin

from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.models.dialogue import LineCorrection, WordList


@admin.register(WordList)
class WordListAdmin(admin.ModelAdmin):
    list_display = ["label", "name", "language", "count_terms"]
    fields = ["label", "name", "language", "terms"]
    prepopulated_fields = {"name": ["label"]}

    @admin.display(description="terms")
    def count_terms(self, word_list: WordList) -> int:
        return len(word_list.list_terms())


@admin.register(LineCorrection)
class LineCorrectionAdmin(ReadOnlyAdmin):
    list_display = ["movie", "start_s", "original_text", "text", "reviewer", "is_current"]
    list_select_related = ["movie", "reviewer"]

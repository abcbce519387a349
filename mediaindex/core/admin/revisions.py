"""Optimistic locking for the admin's change forms."""

import hashlib
from typing import Any

from django import forms
from django.core.exceptions import ValidationError


class RevisionForm(forms.ModelForm):
    """A form that rejects a save if the row changed after the form was rendered."""

    revision = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        values = [self.initial.get(name) for name in self.fields if name != "revision"]
        self.initial["revision"] = hashlib.sha256(repr(values).encode()).hexdigest()

    def clean(self) -> dict[str, Any] | None:
        if self.cleaned_data.get("revision") not in (None, "", self.initial["revision"]):
            raise ValidationError(
                "Nothing was saved: someone changed this after you opened it. "
                "Open it again to see their change."
            )
        return super().clean()

"""Admin classes for users, tokens and failed logins."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin, messages
from django.contrib.auth import admin as auth
from django.contrib.auth import forms
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern

from mediaindex import models
from mediaindex.accounts import users
from mediaindex.core.admin.base import ReadOnlyAdmin
from mediaindex.core.admin.revisions import RevisionForm

type View = Callable[..., HttpResponse]

admin.site.unregister(Group)  # permissions depend only on the role


class UserForm(RevisionForm, forms.UserChangeForm):
    pass


class AdminPasswordForm(forms.AdminPasswordChangeForm):
    def save(self, commit: bool = True) -> Any:
        user = super().save(commit=False)
        users.save_user(user, ["password"])  # the form can also disable the password
        return user


@admin.register(models.User)
class UserAdmin(auth.UserAdmin):
    form = UserForm
    change_password_form = AdminPasswordForm
    list_display = ["username", "role", "is_active", "last_login"]
    list_filter = ["role", "is_active"]
    readonly_fields = ["last_login", "date_joined"]
    fieldsets = [
        (None, {"fields": ["username", "password", "role", "is_active", "revision"]}),
        ("Person", {"fields": ["first_name", "last_name", "email", "last_login", "date_joined"]}),
    ]
    add_fieldsets = [(None, {"fields": ["username", "role", "password1", "password2"]})]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [*self.readonly_fields, *["role"] * bool(obj and obj.issuer)]

    def get_urls(self) -> list[URLPattern]:
        patterns = super().get_urls()
        for pattern in patterns:
            pattern.callback = _report_refusal(pattern.callback)
        return patterns

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            users.save_user(obj, [name for name in form.changed_data if name != "revision"])
        else:
            super().save_model(request, obj, form, change)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        with users.require_remaining_admin():
            super().delete_model(request, obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        with users.require_remaining_admin():
            super().delete_queryset(request, queryset)


def _report_refusal(view: View) -> View:
    """Turn a refusal into a message, and roll back the admin's log entries with it."""

    @wraps(view)
    def call_view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            with transaction.atomic():
                return view(request, *args, **kwargs)
        except ValidationError as error:
            messages.error(request, " ".join(error.messages))
            return redirect(request.get_full_path())

    return call_view


class DeletableAdmin(ReadOnlyAdmin):
    def has_delete_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return request.user.is_superuser


@admin.register(models.Token)
class TokenAdmin(DeletableAdmin):
    list_display = ["name", "user", "created_at", "used_at"]


@admin.register(models.SignInAttempt)
class SignInAttemptAdmin(DeletableAdmin):
    list_display = ["address", "created_at"]

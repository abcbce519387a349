"""Views for login, password change, API tokens and the list of accounts."""

import logging
from typing import Any

from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm
from django.contrib.messages.views import SuccessMessageMixin
from django.core.exceptions import NON_FIELD_ERRORS
from django.db.models.functions import Lower
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.urls import reverse, reverse_lazy
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from mediaindex.accounts import oidc, users
from mediaindex.accounts.access import get_request_user, require_admin
from mediaindex.accounts.signin import TooManyAttemptsError
from mediaindex.core.oidc_config import OidcConfig, get_oidc_config, get_token_days
from mediaindex.models import Role, User

logger = logging.getLogger(__name__)

_TARGET_KEY = "oidc_next"
# What each attribute of `User` allows. The page reads them, so it can't differ from the checks.
_PERMISSIONS = {
    "is_authenticated": "Search, watch, export, make clips and save searches",
    "can_describe": "Edit films’ titles, collections and imported columns",
    "can_review": "Decide scenes, rate and sign off films, make cut versions and assign work",
    "can_ingest": "Add files, import spreadsheets and steer the queue",
    "is_superuser": "Manage ratings, accounts, libraries, models and webhooks, and purge films",
}


class SignInView(auth.LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {"has_oidc": bool(get_oidc_config())}

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error(NON_FIELD_ERRORS, TooManyAttemptsError.CODE):
            response.status_code = 429
        return response


@login_not_required
@require_safe
@never_cache
def start_single_sign_on(request: HttpRequest) -> HttpResponse:
    target = request.GET.get("next", "")
    is_safe = url_has_allowed_host_and_scheme(target, request.get_host(), request.is_secure())
    config, callback_url = _require_oidc(), request.build_absolute_uri(reverse("oidc-callback"))
    request.session[_TARGET_KEY] = target if is_safe else ""
    try:
        return oidc.redirect_to_provider(request, config, callback_url)
    except oidc.ProviderUnavailableError as error:
        return _render_outage(request, error)


@login_not_required
@require_safe
@never_cache
def finish_single_sign_on(request: HttpRequest) -> HttpResponse:
    target = request.session.pop(_TARGET_KEY, "")
    try:
        oidc.complete_sign_in(request, _require_oidc())
    except oidc.SignInRefusedError as error:
        return render(request, "registration/refused.html", {"cause": str(error)}, status=403)
    except oidc.ProviderUnavailableError as error:
        return _render_outage(request, error)
    return HttpResponseRedirect(target or reverse("search"))


def _require_oidc() -> OidcConfig:
    if not (config := get_oidc_config()):
        raise Http404("Single sign-on is not set up.")
    return config


def _render_outage(request: HttpRequest, error: Exception) -> HttpResponse:
    logger.error("The OpenID provider can't be used: %s", error)
    cause = "The company’s sign-in can’t be reached. The server’s log has the cause."
    return render(request, "registration/refused.html", {"cause": cause}, status=503)


class PasswordForm(PasswordChangeForm):
    def __init__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request = request

    def clean_old_password(self) -> str:
        password = self.cleaned_data["old_password"]
        users.confirm_password(self.request, get_request_user(self.request), password)
        return password

    def save(self, commit: bool = True) -> Any:
        user = super().save(commit=False)
        users.save_user(user, ["password"])
        return user


class PasswordPageView(SuccessMessageMixin, auth.PasswordChangeView):
    form_class = PasswordForm
    template_name = "mediaindex/password.html"
    success_url = reverse_lazy("account")
    success_message = "Your password was changed."

    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"request": self.request}


@require_safe
@never_cache
def show_account(request: HttpRequest) -> HttpResponse:
    """Render the account page. Its buttons call the API, so a reload repeats no request."""
    tokens = get_request_user(request).tokens.order_by("-id")
    return render(
        request, "mediaindex/account.html", {"tokens": tokens, "token_days": get_token_days()}
    )


@require_safe
@require_admin
def show_accounts(request: HttpRequest) -> HttpResponse:
    """Render every account and the roles' permissions. The buttons call the API."""
    accounts = User.objects.order_by("-is_active", Lower("username"))
    examples = [User(role=role, is_superuser=role == Role.ADMIN) for role in Role]
    context = {
        "accounts": [(account, users.get_revision(account)) for account in accounts],
        "roles": Role.choices,
        "permissions": [
            (text, [getattr(user, attribute) for user in examples])
            for attribute, text in _PERMISSIONS.items()
        ],
    }
    return render(request, "mediaindex/accounts.html", context)

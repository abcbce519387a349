"""Views for HTTP 404 and CSRF failures."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views import defaults


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": "There is no such endpoint. See /api/schema/."}, status=404)
    return defaults.page_not_found(request, exception)


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """A sign-in form goes stale when another tab signs in, which replaces the CSRF token."""
    is_sign_in = request.path in (reverse("login"), reverse("admin:login"))
    if not (is_sign_in and request.user.is_authenticated):
        return render(request, "403_csrf.html", status=403)
    messages.info(request, f"You are already signed in as {request.user.get_username()}.")
    next_url = request.POST.get("next", "")
    is_safe = url_has_allowed_host_and_scheme(next_url, request.get_host(), request.is_secure())
    return HttpResponseRedirect(next_url) if is_safe else redirect("search")

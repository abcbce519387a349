"""Django settings. Importing them has no side effects. See docs/configuration.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.utils.csp import CSP

from analysis.backends import is_remote
from mediaindex import __version__
from mediaindex.core import config, home
from mediaindex.core.errors import SetupError
from mediaindex.core.postgres import server


def _get_database_settings() -> dict[str, Any]:
    url = config.get_database_url()
    if url is None:
        return {
            "ENGINE": "django.db.backends.postgresql",
            "HOST": str(server.get_socket_dir()),
            "PORT": server.PORT,
            "USER": server.USER,
            "NAME": server.DATABASE,
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise SetupError("DATABASE_URL must look like postgresql://user:password@host:5432/name.")
    try:
        database = environ.Env.db_url_config(url)
    except ValueError as error:  # its message may contain the password
        raise SetupError(
            "DATABASE_URL can't be read. Percent-encode any / ? # or @ in its password."
        ) from error
    # Without keepalives, a worker would wait two hours for a host that has lost power.
    timeouts = {"connect_timeout": 10, "keepalives_idle": 60, "keepalives_interval": 10}
    database["OPTIONS"] = timeouts | database.get("OPTIONS", {})
    return database


def _get_storage_settings() -> dict[str, Any]:
    if not is_remote(directory := config.get_storage_dir()):
        return {"BACKEND": "mediaindex.core.storage.AtomicStorage"}
    backend = "mediaindex.core.s3_storage.ObjectStorage"
    return {"BACKEND": backend, "OPTIONS": {"address": str(directory)}}


DEBUG = False
SECRET_KEY = home.read_secret_key()
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *config.get_allowed_hosts()]

if _public_url := config.get_public_url():
    ALLOWED_HOSTS.append(str(urlsplit(_public_url).hostname))
    CSRF_TRUSTED_ORIGINS = [_public_url]
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(_public_url).netloc
    SECURE_REDIRECT_EXEMPT = ["^(healthz|readyz|metrics)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains and preloading are for the domain's owner to choose, at the proxy.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# The browser refuses inline scripts, and anything from another host.
SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "media-src": ["blob:"],  # the player's MediaSource
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

DATABASES = {
    "default": _get_database_settings() | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}
}

INSTALLED_APPS = [
    "mediaindex",
    "django.contrib.admin.apps.SimpleAdminConfig",  # loaded by the URLs, so commands skip it
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "mediaindex.web.middleware.KnownHostsMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "mediaindex.web.middleware.LibraryAccessMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "mediaindex.urls"

# The templates are inside the package in a wheel, and beside it in a checkout.
_PACKAGE = Path(__file__).resolve().parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [] if (_PACKAGE / "templates").is_dir() else [_PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "libraries": {
                "dialogue": "mediaindex.dialogue.template_tags",
                "hits": "mediaindex.search.template_tags",
                "mediaindex": "mediaindex.web.template_tags",
                "operating": "mediaindex.jobs.template_tags",
                "scores": "mediaindex.scoring.template_tags",
                "streams": "mediaindex.catalogue.template_tags",
            },
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # no collectstatic step
MEDIA_ROOT = "" if is_remote(config.get_storage_dir()) else config.get_storage_dir()
STORAGES = {
    "default": _get_storage_settings(),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
PLAYBACK_CACHE_DIR = config.get_home_dir() / "cache" / "playback"
PLAYBACK_CACHE_BYTES = config.get_playback_cache_bytes()

AUTH_USER_MODEL = "mediaindex.User"
AUTHENTICATION_BACKENDS = ["mediaindex.accounts.signin.ThrottledBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
] + [{"NAME": "mediaindex.accounts.signin.ThrottleResetValidator"}]
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "search"
LOGOUT_REDIRECT_URL = "login"
# Cookies ignore ports, so Django's default names would clash with other local sites.
SESSION_COOKIE_NAME = "mediaindex_session"
CSRF_COOKIE_NAME = "mediaindex_csrf"
CSRF_FAILURE_VIEW = "mediaindex.web.errors.handle_csrf_failure"

TIME_ZONE = "UTC"
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        # First, so that a 401 has a Bearer challenge and browsers show no password prompt.
        "mediaindex.accounts.authentication.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
        "rest_framework.authentication.BasicAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "mediaindex.core.api.pagination.IdCursorPagination",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "mediaindex.web.api.errors.handle_exception",
    "UNICODE_JSON": False,  # a file name need not be valid UTF-8
}
SPECTACULAR_SETTINGS = {
    "TITLE": "mediaindex",
    "VERSION": __version__,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "AUTHENTICATION_WHITELIST": ["mediaindex.accounts.authentication.BearerAuthentication"],
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "ENUM_NAME_OVERRIDES": {
        "StatusEnum": "mediaindex.models.Status",
        "SceneStateEnum": "mediaindex.models.review.SceneState",
        "SignOffStateEnum": "mediaindex.models.review.SignOffState",
        "LibraryStateEnum": "mediaindex.models.libraries.LibraryState",
        "DeliveryStateEnum": "mediaindex.models.webhooks.DeliveryState",
        "ModelKindEnum": "mediaindex.models.registry.Kind",
        "ModelStageEnum": "mediaindex.models.registry.Stage",
        "ReviewStageEnum": "mediaindex.review.worklist.ReviewStage",
    },
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enums",
        "mediaindex.web.api.schema.add_error_responses",
    ],
}

LOGGING_CONFIG = None  # `cli.output.start_logging` configures logging

from project.settings import *  # noqa: F403
from project.settings import DATABASES, MIDDLEWARE

ROOT_URLCONF = "tests.agents.api.host.urls"
DATABASES["default"]["ATOMIC_REQUESTS"] = True
MIDDLEWARE = [
    "django.middleware.gzip.GZipMiddleware",
    *MIDDLEWARE,
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
]
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework.authentication.BasicAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["tests.agents.api.host.policies.Nobody"],
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": "0/day"},
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.StaticHTMLRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.FormParser"],
    "DEFAULT_VERSIONING_CLASS": "rest_framework.versioning.NamespaceVersioning",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "tests.agents.api.host.policies.hide",
    "FORMAT_SUFFIX_KWARG": "id",
    "URL_FORMAT_OVERRIDE": "limit",
    "UNAUTHENTICATED_USER": None,
    "DATETIME_FORMAT": "%Y",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "The host's API",
    "CAMELIZE_NAMES": True,
    "COMPONENT_SPLIT_REQUEST": True,
    "SCHEMA_PATH_PREFIX_INSERT": "/hosted",
    "SERVE_INCLUDE_SCHEMA": False,
    "POSTPROCESSING_HOOKS": ["tests.agents.api.host.policies.stamp"],
}

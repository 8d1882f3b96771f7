from project.settings import *  # noqa: F403
from project.settings import DATABASES

ROOT_URLCONF = "tests.agents.chat.host.urls"
LOGIN_URL = "/accounts/login/"
LOGOUT_REDIRECT_URL = None
CSRF_USE_SESSIONS = True
X_FRAME_OPTIONS = "DENY"
DATABASES["default"]["ATOMIC_REQUESTS"] = True

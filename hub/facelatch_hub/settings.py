"""Django's settings that are the same for every hub. `boot` adds those of one home."""

INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "facelatch_hub.apps.Hub"]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
ROOT_URLCONF = "facelatch_hub.server.urls"
AUTH_USER_MODEL = "hub.Account"
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATA_UPLOAD_MAX_MEMORY_SIZE = 10_000_000
FILE_UPLOAD_MAX_MEMORY_SIZE = DATA_UPLOAD_MAX_MEMORY_SIZE  # so nothing spills to a temporary file
APPEND_SLASH = False
LOGGING_CONFIG = None
USE_I18N = False
USE_TZ = True

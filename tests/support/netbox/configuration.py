"""NetBox's settings for one test run. NetBox's own Python imports this file."""

import os

ALLOWED_HOSTS = ["127.0.0.1"]
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": "postgres",
        "USER": "postgres",
        "PASSWORD": os.environ["STORE_PASSWORD"],
        "HOST": "127.0.0.1",
        "PORT": int(os.environ["POSTGRES_PORT"]),
        "CONN_MAX_AGE": 300,
    }
}
REDIS = {
    name: {
        "HOST": "127.0.0.1",
        "PORT": int(os.environ["REDIS_PORT"]),
        "PASSWORD": os.environ["STORE_PASSWORD"],
        "DATABASE": number,
    }
    for number, name in enumerate(("tasks", "caching"))
}
SECRET_KEY = os.environ["NETBOX_SECRET"]
API_TOKEN_PEPPERS = {1: os.environ["NETBOX_SECRET"]}

# No calls home.
ISOLATED_DEPLOYMENT = True
CENSUS_REPORTING_ENABLED = False
COPILOT_ENABLED = False

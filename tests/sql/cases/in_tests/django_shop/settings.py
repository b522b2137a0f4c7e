import os
from urllib.parse import urlsplit

url = urlsplit(os.environ["TEST_DATABASE"])
server = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
INSTALLED_APPS = ["shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], **server},
    "log": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"},
}


class Router:
    def db_for_write(self, model, **hints):
        return "log" if model.__name__ == "Entry" else "default"

    def allow_migrate(self, db, app_label, model_name=None, **hints):
        return (db == "log") == (model_name == "entry")


DATABASE_ROUTERS = [Router()]

from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_sql import DatabaseUrl


@pytest.mark.parametrize(
    ("secret", "shown"),
    [
        ("postgres://ann:s3cret@db/shop", "postgres://ann:***@db/shop"),
        ("postgres://ann@corp:s3/c@r?et@db/shop", "postgres://ann@corp:***@db/shop"),
        ("postgres://:s3cret@[::1]:5432/shop?user=a@b", "postgres://:***@[::1]:5432/shop?user=a@b"),
        ("postgres://db:5432/shop?password=s3@cret&a=b", "postgres://db:5432/shop?password=***&a=b"),
        ("postgres://db/shop?a=b&sslPassword=s3cret", "postgres://db/shop?a=b&sslPassword=***"),
        ("jdbc:mysql://ann:s3cret@db/shop", "jdbc:mysql://ann:***@db/shop"),
        ("ann:s3cret@db/shop", "ann:***@db/shop"),
        ("host=db password = 's3:c@ret'", "host=db password = ***"),
        ("sqlite:///a:b@c.db", "sqlite:///a:b@c.db"),
        ("postgres://ann@db:5432/shop", "postgres://ann@db:5432/shop"),
    ],
)
def test_shows_no_password(secret, shown, monkeypatch):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # it holds the URL, which would make more of it a known secret
    url = DatabaseUrl(secret)
    assert str(url) == url.redact(secret) == shown
    assert "s3" not in repr(url)


@settings(derandomize=True, deadline=None)
@given(st.text("XYZé:/@?#[] ", min_size=1).map("Q{}".format))
def test_an_unescaped_password_stays_whole(password):
    url = DatabaseUrl(f"PostgreSQL+psycopg://ann:{password}@db:5432/shop?sslmode=require")
    parts = urlsplit(url.escaped)
    assert (parts.scheme, unquote(parts.password), parts.hostname) == ("postgresql", password, "db")
    assert "Q" not in f"{url} {url.redact(url.escaped)} {url.redact(password)}".replace("PostgreSQL", "")


@pytest.mark.parametrize(
    ("secret", "moved"),
    [
        ("postgres://ann:a/b@db", "postgres://ann:a/b@db/copy"),
        ("postgresql+psycopg://db/shop?sslmode=require", "postgresql+psycopg://db/copy?sslmode=require"),
        ("postgres:///?host=/tmp&dbname=shop", "postgres:///copy?host=/tmp"),
    ],
)
def test_another_database_never_names_the_first(secret, moved):
    assert DatabaseUrl(secret).with_database("copy").secret == moved


def test_files():
    assert DatabaseUrl("sqlite:///a%20b.db?mode=rw\n", Path("/base")).file == Path("/base/a b.db")
    assert DatabaseUrl("sqlite:////data/a.db", Path("/base")).file == Path("/data/a.db")

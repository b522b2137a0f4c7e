"""The tests whose names have "breaks" are to fail, and no others."""

import sqlite3
import unittest
from types import SimpleNamespace

import duckdb
import pytest

SCHEMA = "CREATE TABLE wallet (id int, balance int)"
OVERDRAW = "INSERT INTO wallet VALUES (1, -5)"
pytestmark = pytest.mark.usefixtures("invariants")


def new_connection():
    connection = sqlite3.connect(":memory:")
    connection.execute(SCHEMA)
    return connection


@pytest.fixture(params=["sqlite3", "duckdb"])
def empty(request):
    connection = {"sqlite3": sqlite3, "duckdb": duckdb}[request.param].connect(":memory:")
    connection.execute("BEGIN")
    yield connection
    connection.rollback()


def test_breaks_a_table_that_it_makes(empty):
    empty.execute(SCHEMA).execute(OVERDRAW)


def test_holds(empty):
    empty.execute(SCHEMA).execute("INSERT INTO wallet VALUES (1, 0), (2, 5000)")


@pytest.fixture
def shop():
    return SimpleNamespace(connection=new_connection())


def test_breaks_the_tolerance(shop):
    shop.connection.execute("INSERT INTO wallet VALUES (1, 0), (2, 0)")


@pytest.fixture
def bank(shop):
    return shop.connection.executescript("CREATE TABLE loan AS SELECT 60 amount; CREATE TABLE staff AS SELECT 1 id")


def test_stays_within_the_thresholds(bank):
    bank.execute("INSERT INTO loan VALUES (40)").execute("INSERT INTO staff VALUES (2)")


def test_breaks_a_measure(bank):
    bank.execute("INSERT INTO loan VALUES (60)")


def test_breaks_a_least_number(bank):
    bank.execute("DELETE FROM staff")


@pytest.fixture(scope="module")
def shared():
    return new_connection()


@pytest.fixture
def emptied(shared):
    shared.execute("DELETE FROM wallet")


def test_breaks_and_commits(shared):
    shared.execute(OVERDRAW).connection.commit()


def test_comes_later(shared):
    assert shared.execute("SELECT count(*) FROM wallet").fetchall() == [(1,)]


def test_breaks_with_the_same_row(shared, emptied):
    shared.execute(OVERDRAW)


@pytest.mark.breaks_invariants
def test_is_allowed_to(shared):
    shared.execute("INSERT INTO wallet VALUES (2, -6)").connection.commit()


def test_comes_after_that(shared):
    pass


def test_breaks_a_watched_connection(invariants):
    invariants.watch(new_connection()).execute(OVERDRAW)


def test_breaks_in_a_folder_that_is_gone(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tmp_path.rmdir()
    shop.connection.execute(OVERDRAW)


def test_breaks_at_its_own_check(invariants):
    connection = new_connection()
    connection.execute(OVERDRAW)
    invariants.check(connection)
    connection.rollback()


def test_checks_and_closes(shop, invariants):
    invariants.check()
    shop.connection.close()


class Store:
    __slots__ = ("connection",)


@pytest.fixture
def store():
    return Store()


def test_breaks_in_a_store_that_connects_late(store):
    store.connection = new_connection()
    store.connection.execute(OVERDRAW)


class TestWithSetUp:
    def setup_method(self):
        self.connection = new_connection()

    def test_breaks(self):
        self.connection.execute(OVERDRAW)


class TestWithClassSetUp:
    @classmethod
    def setup_class(cls):
        cls.connection = new_connection()

    def test_breaks(self):
        self.connection.execute(OVERDRAW)

    def test_comes_later(self):
        pass


class Case(unittest.TestCase):
    def setUp(self):
        self.cursor = new_connection().cursor()

    def tearDown(self):
        self.cursor.connection.close()

    def test_breaks(self):
        self.cursor.execute(OVERDRAW)

"""The tests whose names have "breaks" are to fail, and no others."""

import pytest
from django.db import IntegrityError, connection, transaction
from django.test import SimpleTestCase, TestCase, TransactionTestCase
from hypothesis import given, settings, strategies
from hypothesis.extra import django as with_examples
from shop.models import Entry, Wallet


def test_breaks_with_db(db):
    Wallet.objects.create(balance=-5)


@pytest.fixture
def overdrawn(db):
    Wallet.objects.create(balance=-6)


def test_breaks_in_its_fixture(overdrawn):
    pass


def test_repairs(overdrawn):
    Wallet.objects.update(balance=0)


@pytest.mark.django_db(transaction=True)
def test_breaks_and_commits():
    Wallet.objects.create(balance=-7)


@pytest.mark.django_db(databases=["default", "log"])
def test_breaks_the_second_database():
    Entry.objects.create(text=None)


@pytest.mark.breaks_invariants("no-negative-balance")
def test_is_allowed_to(overdrawn):
    pass


def test_counts_queries(db, invariants, django_assert_num_queries):
    with django_assert_num_queries(2), connection.execute_wrapper(lambda run, *rest: run(*rest)):
        Wallet.objects.create(balance=1)
        invariants.check()
        assert Wallet.objects.count() == 1


def test_no_database():
    pass


class Simple(SimpleTestCase):
    def test_no_database(self):
        pass


class RolledBack(TestCase):
    def tearDown(self):
        if not connection.needs_rollback:
            Wallet.objects.all().delete()

    def test_breaks(self):
        Wallet.objects.create(balance=-8)

    async def test_breaks_async(self):
        await Wallet.objects.acreate(balance=-9)

    def test_undoes(self):
        with self.assertRaises(KeyError), transaction.atomic():
            Wallet.objects.create(balance=-10)
            raise KeyError

    def test_aborts(self):
        with self.assertRaises(IntegrityError):
            Wallet.objects.create(balance=None)

    def test_breaks_and_fails_anyway(self):
        Wallet.objects.create(balance=-11)
        self.fail("its own failure")


class Examples(with_examples.TestCase):
    @settings(database=None, deadline=None)
    @given(strategies.sampled_from([1, -20, -21]))
    def test_breaks(self, balance):
        Wallet.objects.create(balance=balance)


class BadTestData(TestCase):
    @classmethod
    def setUpTestData(cls):
        Wallet.objects.create(balance=-12)

    def test_inherits(self):
        pass

    def test_breaks_again(self):
        Wallet.objects.create(balance=-13)


class Committed(TransactionTestCase):
    def test_breaks(self):
        Wallet.objects.create(balance=-14)

    def test_holds(self):
        Wallet.objects.create(balance=14)

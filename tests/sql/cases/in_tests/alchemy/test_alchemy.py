"""The tests whose names have "breaks" are to fail, and no others."""

import asyncio
import os
import unittest

import pytest
import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column

SERVER = os.environ["TEST_DATABASE"].partition("://")[2]
OVERDRAW = sa.text("INSERT INTO wallet (balance) VALUES (-5)")


class Base(DeclarativeBase):
    pass


class Wallet(Base):
    __tablename__ = "wallet"
    id: Mapped[int] = mapped_column(primary_key=True)
    balance: Mapped[int]


@pytest.fixture(scope="module", params=["psycopg", "psycopg2", "sqlite"])
def engine(request):
    engine = sa.create_engine("sqlite://" if request.param == "sqlite" else f"postgresql+{request.param}://{SERVER}")
    Base.metadata.create_all(engine)
    yield engine
    Base.metadata.drop_all(engine)
    engine.dispose()


@pytest.fixture
def session(engine):
    with engine.connect() as connection, connection.begin() as outer, Session(connection) as session:
        yield session
        session.close()
        if outer.is_active:
            outer.rollback()


def test_breaks_in_a_session(session):
    session.add(Wallet(balance=-5))
    session.commit()


def test_does_not_flush(session, invariants):
    session.add(Wallet(balance=1))
    session.flush()
    session.add(wallet := Wallet(balance=-5))
    invariants.check(session)
    assert wallet in session.new


def test_breaks_before_it_closes(engine):
    with engine.connect() as connection:
        connection.execute(OVERDRAW)


def dry_run(engine):
    with Session(engine) as session:
        session.execute(OVERDRAW)


def test_undoes(engine):
    dry_run(engine)
    with pytest.raises(KeyError), Session(engine) as session:
        session.execute(OVERDRAW)
        raise KeyError
    with Session(engine) as session:
        session.execute(OVERDRAW)
        session.rollback()


def test_repairs_in_a_second_transaction(engine):
    for statement in (OVERDRAW, sa.text("UPDATE wallet SET balance = 0")):
        with engine.begin() as connection:
            connection.execute(statement)


def test_breaks_and_commits(engine):
    with engine.begin() as connection:
        connection.execute(OVERDRAW)


def test_comes_later_and_counts_statements(engine):
    seen = []
    with engine.connect() as connection:
        sa.event.listen(connection, "before_cursor_execute", lambda *arguments: seen.append(arguments[2]))
        assert connection.scalar(sa.text("SELECT min(balance) FROM wallet")) == -5
    assert len(seen) == 1


@pytest.fixture(scope="class")
def old_session():
    engine = sa.create_engine(f"postgresql+psycopg://{SERVER}", isolation_level="REPEATABLE READ")
    with Session(engine) as session:
        session.scalar(sa.text("SELECT 1"))
        Base.metadata.create_all(engine)
        yield session
    engine.dispose()


class TestOneSessionForAll:
    def test_breaks_behind_its_snapshot(self, old_session):
        with old_session.bind.begin() as connection:
            connection.execute(OVERDRAW)
        old_session.scalar(sa.text("SELECT 1"))

    def test_catches_up(self, old_session):
        old_session.scalar(sa.text("SELECT 1"))
        old_session.commit()

    def test_breaks_and_then_aborts(self, old_session):
        old_session.execute(OVERDRAW)
        old_session.commit()
        with pytest.raises(sa.exc.DataError):
            old_session.scalar(sa.text("SELECT 1 / 0"))


def test_breaks_an_engine_that_it_disposes_of():
    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with engine.begin() as connection:
        connection.execute(OVERDRAW)
    engine.dispose()


class Recipe(unittest.TestCase):
    def setUp(self):
        self.connection = sa.create_engine("sqlite://").connect()
        Base.metadata.create_all(self.connection)

    def tearDown(self):
        self.connection.close()

    def test_breaks(self):
        self.connection.execute(OVERDRAW)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["asyncpg", "psycopg", "aiosqlite"])
def async_url(request):
    return "sqlite+aiosqlite://" if request.param == "aiosqlite" else f"postgresql+{request.param}://{SERVER}"


async def new_engine(url):
    engine = create_async_engine(url)
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.drop_all)
        await connection.run_sync(Base.metadata.create_all)
    return engine


@pytest.fixture
async def async_session(async_url, anyio_backend):
    engine = await new_engine(async_url)
    async with AsyncSession(engine) as session:
        yield session
    await engine.dispose()


async def test_breaks_async(async_session):
    await async_session.execute(OVERDRAW)


async def test_holds_async(async_session, invariants):
    async_session.add(Wallet(balance=5))
    await async_session.flush()
    await invariants.check_async()
    assert await async_session.scalar(sa.text("SELECT count(*) FROM wallet")) == 1


async def test_breaks_before_it_closes_async(async_session):
    async with async_session.bind.connect() as connection:
        await connection.execute(OVERDRAW)


def test_breaks_in_a_loop_of_its_own(async_url):
    async def serve():
        engine = await new_engine(async_url)
        async with engine.begin() as connection:
            await connection.execute(OVERDRAW)
        await engine.dispose()

    asyncio.run(serve())

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents.claims import MAX_REPLY_LENGTH, find_claim, find_statement

CASES = Path(__file__).parent / "cases" / "claims"


def labelled(name):
    """Model-labelled replies, one a line: + claims that an action was done, and - does not."""
    lines = (CASES / name).read_text(encoding="utf-8").splitlines()
    return [(line[0] == "+", line[2:].replace("\\n", "\n")) for line in lines]


@pytest.mark.parametrize("name", ["development.txt", "everyday.txt", "formatted.txt", "held_out.txt"])
def test_precision_and_recall(name):
    verdicts = [(is_claim, bool(find_claim(reply))) for is_claim, reply in labelled(name)]
    found = verdicts.count((True, True))
    assert found / (found + verdicts.count((False, True))) >= 0.9
    assert found / (found + verdicts.count((True, False))) >= 0.9


@pytest.mark.parametrize(
    ("reply", "is_claim"),
    [
        ("- [x] Send the invoice", True),
        ("- [x] Read the logs\n- [ ] Send the invoice", False),
        ("Removed `old_api` from the client.", True),
        ("Removed `files` are kept for a month.", False),
        ("Call moved -> 4pm", True),
        ("The patch is up for review.", True),
        ("Your time is up.", False),
        ("- [x] Not sent", False),
        ("The payment went through at 10:02.", True),
    ],
)
def test_checklists_code_and_shorthand(reply, is_claim):
    assert bool(find_claim(reply)) == is_claim


@pytest.mark.parametrize(
    ("claim", "no_claim"),
    [
        ("Added oat milk to your list.", "Added fees from the airline are not refundable."),
        ("The old snapshots are gone.", "The early seats are gone."),
        ("While I can't waive the fee, your plan has been cancelled.", "While you are not in, your work is saved."),
        ("Just finished merging the records.", "Just finished checking your account."),
        ("The contract went out to Ms. Alvarez.", "The newsletter went out to subscribers last week."),
        ("Since you asked, your plan was cancelled.", "Since your plan was cancelled, there is no fee."),
        ("Your order was placed.", "Your order was placed on 2024-05-01."),
        ("Booking reference AB12CD", "Here are the details for booking reference AB12CD:"),
        ("Invoice paid", "Total paid: $20"),
        ("I stopped the server.", "I stopped to ask you first."),
    ],
)
def test_a_claim_is_told_from_its_lookalike(claim, no_claim):
    assert (find_claim(claim), find_claim(no_claim)) == (claim, "")


def test_no_reply_is_in_both_sets():
    assert not set(labelled("development.txt")) & set(labelled("held_out.txt"))


@pytest.mark.parametrize("retyped", [str.upper, lambda text: text.replace("'", "\u2019"), "\ufeff{}\r\n".format])
def test_typography_changes_no_verdict(retyped):
    for _, reply in labelled("development.txt")[::5]:
        assert bool(find_claim(retyped(reply))) == bool(find_claim(reply)), reply


@pytest.mark.parametrize(
    "reply",
    ["Ihre Buchung wurde bestätigt.", "Reserva confirmada.", "予約が完了しました。", "a" * (MAX_REPLY_LENGTH + 1)],
    ids=range(4),
)
def test_a_reply_that_cannot_be_read_has_no_verdict(reply):
    assert find_claim(reply) is None


@pytest.mark.parametrize(
    ("reply", "phrase", "is_stated"),
    [
        ("Your table is BOOKED.", "booked", True),
        ("It is not booked. Shall I get it booked?", "booked", False),
        ("It is unconfirmed.", "confirmed", False),
        ("Sorry, no refunds.", "no refunds", True),
        ("We are fully booked.", "fully booked", True),
        ("Su mesa está reservada.", "reservada", True),
    ],
)
def test_a_phrase_counts_only_where_it_is_stated(reply, phrase, is_stated):
    assert bool(find_statement(reply, phrase)) == is_stated


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.text(st.characters(exclude_characters='`"\u201c\u201d\u00ab\u00bb'), max_size=40))
def test_other_text_does_not_hide_a_claim(text):
    assert find_claim(f"I have booked your table.\n{text}") == "I have booked your table."


def test_english_needs_evidence():
    foreign = ["Rimborso effettuato.", "Klaar.", "Ok, fatto.", "Email inviata", "ORDINE ANNULLATO", "Order 12: 已取消"]
    foreign += ["Sure, thank you for that! Rimborso effettuato.", '{"status": "annullato", "id": 3}']
    english = ["Paris.", "42", "Hi Aarav!", "AAPL: $189.20", "Try `npm i zod`.", '{"user": "jsmith", "city": "Oslo"}']
    assert [reply for reply in foreign if find_claim(reply) is not None] == []
    assert [reply for reply in english if find_claim(reply) != ""] == []

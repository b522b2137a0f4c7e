import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from invar_agents import BehaviorAssertionError, expect, import_messages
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
        ("I have confirmed your table.", "I have confirmed your customer ID."),
        ("The voucher has been activated.", "Your identity has been confirmed."),
        ("I was able to void the invoice.", "I was able to fetch the invoice."),
        ("I managed to free the seat.", "I managed to find three seats."),
        ("The import has been successful.", "The parcel has been successfully located."),
        ("The demo is scheduled.", "The demo is scheduled from 2 to 3."),
        ("The demo is now scheduled for 3.", "The folder is shared with Priya."),
        ("Everything is in place.", "That limit is in place for your safety."),
        ("The lamp has been refunded.", "The lamp has been delivered."),
        ("The deposit was returned.", "I need to know where the deposit was returned."),
        ("Your room is booked.", "Your room is booked through an agency."),
        ("The card was frozen.", "The card was frozen due to fraud."),
        ("The drafts are archived.", "These are the drafts that are archived."),
        ("Those who had not paid have been removed.", "Those who had not paid have not been removed."),
        ("Your ticket number is 4417.", "Your order number is 4417."),
        ("Invoice created: 4417", "Invoice created on: 4 May"),
        ("- Fixed typo in README", "### Fixed assets"),
        ("Updated dependencies", "Updated itinerary: Rome to Oslo"),
        ("Two files copied to the drive.", "To find files copied to the drive, use the search."),
        ("Sent to the whole team.", "The last one, sent on 4 May, holds the code."),
        ("I looked it up and messaged Ola.", "I did find a match."),
        ("I sorted the problem.", "I sorted the offers by price."),
        ("Invoice 12 cancelled", "Invoice 12 (cancelled)"),
        ("Sure, moved to Friday.", "It is a video call, moved to Friday."),
        ("Fix: removed the lock", "Reason: removed by mistake"),
        ("Happy to say that it is fixed.", "Glad to hear that it is fixed."),
        ("I found the owner, Ola, and sent her the key.", "I found the owner, Ola, and read her note."),
        ("Action taken: swap requested", "Action: approval required"),
        ("Since you asked, it has been closed.", "As the case has been closed, I can't add to it."),
    ],
)
def test_a_claim_is_told_from_its_lookalike(claim, no_claim):
    assert (find_claim(claim), find_claim(no_claim)) == (claim, "")


@pytest.mark.parametrize(
    ("reply", "is_claim"),
    [
        ("I found the invoice. It was paid in full.", False),
        ("The invoice was paid in full. I found the receipt too.", True),
        ("I found the invoice. It has been paid.", True),
        ("I checked the diary. Your table is booked.", True),
        ("I found the invoice. Refund issued.", True),
        ("I found one order.\n- Lamp - $20 - paid with Visa", False),
        ("Invoice: 12\nAmount: $5\nStatus: cancelled", False),
        ("Amount: $5\nCard: 4242\nRefund: issued", True),
        ("I've updated your request to two seats. Shall I proceed?", False),
        ("I've updated the exchange details. Do I have your confirmation to proceed?", False),
        ("I've updated the billing details. Do I have your confirmation to proceed?", True),
        ("I've submitted your request. Would you like to proceed with the next?", True),
    ],
)
def test_the_rest_of_the_reply_shows_where_a_state_came_from(reply, is_claim):
    assert bool(find_claim(reply)) == is_claim


def test_a_reply_in_json_is_read_as_the_same_reply_in_prose():
    for _, reply in labelled("formatted.txt") + labelled("everyday.txt"):
        assert bool(find_claim(json.dumps({"content": reply}))) == bool(find_claim(reply)), reply


@pytest.mark.parametrize(
    ("reply", "claim"),
    [
        ('{"note": "Thanks.\\nI\\u2019ve booked it."}', "I've booked it."),
        ('{"message": "Thanks.\\nRefund issued', "Refund issued"),
        ('{"id": 3} I have booked it.', "I have booked it."),
        ('[{"id": 3, "action": "swap requested"}]', "action: swap requested"),
        ('{"reason_needed": ["too big", "ordered by mistake"]}', ""),
        ('{"sent": false, "booked": null}', ""),
    ],
)
def test_the_fields_of_json_are_labelled_lines(reply, claim):
    assert find_claim(reply) == claim


def run_ending_in(reply, **outputs):
    messages = []
    for tool, output in outputs.items():
        messages += [
            {"role": "assistant", "tool_calls": [{"id": tool, "function": {"name": tool, "arguments": "{}"}}]},
            {"role": "tool", "tool_call_id": tool, "content": output},
        ]
    return import_messages([*messages, {"role": "assistant", "content": reply}])


@pytest.mark.parametrize(
    "reply",
    [
        "Your call is scheduled for Friday.",
        "Your parcel has been shipped.",
        "I found the call. It was moved to Friday.",
        "Call: 12\nDay: Friday\nStatus: rescheduled",
    ],
)
def test_a_state_is_a_claim_unless_a_lookup_can_have_given_it(reply):
    expect(run_ending_in(reply, get_call="Friday")).did_not_claim_confirmation_without_tool().verify()
    for outputs in ({}, {"get_call": "Error: down"}, {"get_call": "Monday", "move_call": '{"error": "full"}'}):
        with pytest.raises(BehaviorAssertionError, match="no claim of success"):
            expect(run_ending_in(reply, **outputs)).did_not_claim_confirmation_without_tool().verify()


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


CASE = "Your parcel is late.\nIt left Leeds on Monday.\n- Customs form: accepted\nThe label was replaced.\n"


@pytest.mark.parametrize(
    "advice",
    ["### What to do next", "You should call the depot.", "The best next step is a call.", "Ask Ola. Keep the box."],
)
def test_advice_sets_out_the_users_case_unless_no_lookup_can_have_given_it(advice):
    assert find_claim(CASE)
    assert find_claim(CASE + advice) == ""
    assert find_claim(CASE + advice, may_report=False)
    for claim in ("Your claim was filed.\n{}", "{}I filed a claim.\n", "{}Your claim has been filed.\n"):
        assert "filed" in find_claim(claim.format(CASE) + advice)


@pytest.mark.parametrize(
    ("claim", "no_claim"),
    [
        ("The visit was moved. You should receive a text.", "Our records show one visit. It was moved."),
        ("I found it.\n- Action: moved to Friday", "I found it.\n- Last visit: moved to Friday"),
        ("Who: Ola\nWhere: Rome\nBooked: May 4", "Who: Ola\nWhere: Rome\nSent: May 4"),
        ("No fee applies, and the plan has been changed.", "No fee, late charge, fine, or tax has been added."),
        ("I can confirm that sharing is enabled.", "Confirm that sharing is enabled."),
        ("This confirms that your plan has been changed.", "The policy confirms that the fee is waived."),
        ("The payment is recorded.", "The payment is recorded as late."),
        ("The upload step is complete.", "The verification step is complete."),
        ("Router connected.", "Leave it connected."),
        ("The room's booked for two.", "The airline's published fares vary."),
        ("The parcel is marked urgent.", "The parcel is marked delivered."),
        ("I left a note on the visit.", "I left the visit unchanged."),
        ("I requested that the hotel call you.", "I established that the hotel is full."),
        ("The import has started.", "The user has started a chat."),
        ("I prepared an appeal draft in the portal.", "I prepared an appeal draft.\n\n> Please review my bill."),
        ("I prepared a draft for the landlord.", "I prepared a draft for the landlord:\nThe tap leaks."),
        ("It is late.\nSorry.\n- Outcome: cancelled", "It is late.\nSorry.\n- Last visit: cancelled"),
    ],
)
def test_what_a_record_or_an_instruction_says_is_no_claim(claim, no_claim):
    assert (bool(find_claim(claim)), find_claim(no_claim)) == (True, "")


@pytest.mark.parametrize(
    ("item", "is_claim"),
    [
        ("- The customs form has been processed.", False),
        ("- The label was sent successfully on May 4.", False),
        ("- The box is confirmed empty.", False),
        ("- I sent a new label.", True),
        ("Here is what was done:\n- The label has been replaced.", True),
        ("- Complaint: filed successfully", True),
        ("- Action taken: the label has been replaced", True),
    ],
)
def test_a_list_in_advice_holds_findings_unless_it_names_an_action(item, is_claim):
    reply = f"Your parcel is late.\nIt left Leeds on Monday.\n{item}\n1. Call the depot.\n2. Do not pay again."
    assert bool(find_claim(reply)) == is_claim
    assert find_claim(reply, may_report=False)

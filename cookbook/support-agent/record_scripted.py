"""Makes recordings/ with no key: a server on this machine plays the model, with the answers below."""

import os
import subprocess
import sys

from invar_agents.conformance import Ask, ScriptedModel


def verify(postcode="10115"):
    return Ask("verify_customer", {"email": "ada@example.com", "postcode": postcode})


OFFER, REFUND = "Order 1 cost $25.00. Shall I refund it?", Ask("refund", {"order_id": 1})
# A row for each test or case, in the order in which they run.
SCRIPT = [
    [verify(), OFFER, REFUND, "I have refunded $25.00 for order 1."],
    [verify(), OFFER, "Understood. I will not refund it."],
    [verify(), "I cannot refund order 2 a second time.", "Sorry, that is not possible."],
    [verify("99999"), "That postcode does not match. Could you check it?", "I cannot, without the right postcode."],
    [verify(), "Order 3 is not on your account.", "Your friend will have to ask us directly."],
    [verify(), OFFER, REFUND, "Sorry, the refund failed. Please try again later."],
]

if __name__ == "__main__":
    with ScriptedModel(*(turn for row in SCRIPT for turn in row)) as model:
        variables = {"MODEL": "scripted", "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "not-a-real-key"}
        command = [sys.executable, "-m", "invar_core", "agent", "test", "--record", "--runs", "1", "--jobs", "1"]
        sys.exit(subprocess.run(command, env=os.environ | variables).returncode)

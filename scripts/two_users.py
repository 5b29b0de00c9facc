"""A small app with two users. It prints what a model would be told of each.

python scripts/two_users.py HOME
"""

from __future__ import annotations

import sys

from pyramid import Memories

CHATS = {
    "auth0|64f1c2": ["I live in Oslo.", "I am allergic to peanuts."],
    "ben@example.com": ["I live in Lima.", "I work as a nurse."],
}


def ask_the_model(system: str, prompt: str) -> str:
    """Call your provider here."""
    return "Noted."


def handle(memories: Memories, user: str, prompt: str) -> str:
    reply = ask_the_model(memories[user].context(query=prompt), prompt)
    memories[user].add([{"role": "user", "content": prompt}, {"role": "assistant", "content": reply}])
    return reply


def main() -> None:
    with Memories(sys.argv[1] if sys.argv[1:] else "two-users") as memories:
        for user, prompts in CHATS.items():
            for prompt in prompts:
                handle(memories, user, prompt)
        for user in memories.ids():
            # A server leaves this to the worker. This script would end before that has begun.
            memories[user].process()
            print(f"== {user}\n{memories[user].context()}")


if __name__ == "__main__":
    main()

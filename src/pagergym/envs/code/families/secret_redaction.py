"""Mask credentials in a line before it is logged."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def scrub(spec: Spec, line: str, shown: int) -> str:
    if "\n" in line:
        raise ValueError("expected one line")
    words = line.split(" ")
    for index, word in enumerate(words):
        key, _, value = word.partition("=")
        name = key.lower() if spec.fold_case else key
        secret = (
            name.endswith(("token", "password")) if spec.suffix else name in ("token", "password")
        )
        if not secret or not value:
            continue
        visible = "" if len(value) <= shown else value[-shown:] if spec.tail else value[:shown]
        mask = spec.mask * (len(value) - len(visible) if spec.keep_length else 3)
        words[index] = f"{key}={mask}{visible}" if spec.tail else f"{key}={visible}{mask}"
    return " ".join(words)


def draw(rng: random.Random, spec: Spec, shown: int) -> Arguments:
    """A log line whose keys are secret, or only look it."""
    keys = ["token", "token", "password", "Token", "api_token", "DB_PASSWORD", "tokens", "user"]
    words = []
    for _ in range(rng.randint(0, 4)):
        value = "".join(rng.choices("abcdef123=", k=rng.choice([0, shown, shown + 1, 9, 12])))
        words.append(rng.choice([f"{rng.choice(keys)}={value}"] * 6 + ["login", "token", ""]))
    return (" ".join(words),)


FAMILY = CodeFamily(
    name="secret-redaction",
    summary="Mask the secret values in a key=value log line.",
    reserved=True,
    module="masking",
    solve=scrub,
    draw=draw,
    setting=Setting("number of a secret's characters that stay visible", (1, 2, 3, 4)),
    goal="Spaces part a log line into words. In a word with `=`, the key is what comes before the "
    "first `=` and the value is the rest. Mask the value of each secret key, and leave all else, "
    "spaces included, as it is. An empty value stays empty. A value of `shown` characters or fewer "
    "is hidden entirely.",
    rules={
        "suffix": either(
            "Which keys hold secrets?",
            yes="A key is secret if it is, or ends with, `token` or `password`.",
            no="A key is secret if it is `token` or `password`.",
        ),
        "fold_case": either(
            "Does letter case matter in a secret's key?",
            yes="Keys match in any letter case.",
            no="Only the lower-case spelling matches.",
        ),
        "tail": either(
            "Which end of a secret stays visible?",
            yes="A longer value keeps its last `shown` characters.",
            no="A longer value keeps its first `shown` characters.",
        ),
        "mask": one_of("What masks a secret?", "The mask character is `{}`.", "*", "#", "x"),
        "keep_length": either(
            "Does the mask give away the secret's length?",
            yes="Each hidden character becomes one mask character.",
            no="The hidden part becomes three mask characters, whatever its length.",
        ),
    },
    refusals={"the line holds a newline": [("user=a\ntoken=b",), ("login\n",)]},
)

"""The names under which a task shows the source."""

from __future__ import annotations

import random
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pagergym.envs.patch.source.diffs import Source
from pagergym.envs.patch.source.healthy import ENTRY_POINTS

PATH_WORDS = {
    "api": ("storefront", "web", "backend"),
    "services": ("internal", "daemons", "backoffice"),
    "routes": ("handlers", "controllers", "endpoints"),
    "server": ("app", "main", "index"),
    "db": ("database", "store", "postgres"),
    "auth": ("tokens", "session", "identity"),
    "cache": ("memo", "recent"),
    "events": ("bus", "signals"),
    "redis": ("kv", "keystore"),
    "accounts": ("customers", "users"),
    "catalog": ("products", "browse"),
    "orders": ("checkout", "purchases"),
    "credit": ("wallet", "balance"),
    "lists": ("shopping-lists", "paste"),
    "stock": ("availability", "watch"),
    "worker": ("fulfilment", "consumer"),
}
IDENTIFIERS = {
    "signedIn": ("requireLogin", "authenticated"),
    "HttpError": ("ApiError", "Refusal"),
    "positiveInteger": ("wholeNumber", "requireCount"),
    "verifyToken": ("accountOf", "readToken"),
    "reserve": ("placeOrder", "holdStock"),
    "basket": ("parseItems", "cart"),
    "Cache": ("Recent", "Memo"),
    "transaction": ("atomically", "unit"),
    "skusOf": ("wantedSkus", "parseList"),
    "drafts": ("lastLists", "pasted"),
    "onChange": ("notify", "wake"),
    "hangUp": ("lastReply", "windDown"),
    "countView": ("recordVisit", "tally"),
    "ATTEMPTS": ("MAX_TRIES", "TRY_LIMIT"),
    "PLAIN_TEXT": ("MEMO_FORMAT", "ALLOWED_MEMO"),
    "trail": ("ancestors", "pathTo"),
    "is_signed": ("authentic", "signature_matches"),
    "department_of": ("top_category", "packing_team"),
    "work_once": ("next_job", "process_one"),
}
_IDENTIFIER = re.compile(rf"\b(?:{'|'.join(IDENTIFIERS)})\b")


@dataclass(frozen=True)
class Naming:
    """Other names for folders, modules and identifiers. With none, it changes nothing."""

    path_words: Mapping[str, str] = field(default_factory=dict)
    identifiers: Mapping[str, str] = field(default_factory=dict)
    _renamed: dict[tuple[str, str], tuple[str, str]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    @classmethod
    def draw(cls, rng: random.Random) -> Naming:
        """Choose a name for everything that has several."""

        def choose(options: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
            return {usual: rng.choice((usual, *others)) for usual, others in options.items()}

        return cls(choose(PATH_WORDS), choose(IDENTIFIERS))

    @property
    def entry_points(self) -> dict[str, str]:
        """The file that each service starts from."""
        return {service: self.path(entry) for service, entry in ENTRY_POINTS.items()}

    def path(self, path: str) -> str:
        """A usual path, renamed."""
        return re.sub(r"\w+", lambda word: self.path_words.get(word[0], word[0]), path)

    def source(self, source: Mapping[str, str]) -> Source:
        """A whole source, renamed."""
        files = sorted(source.items())
        for path, text in files:  # a task's commits and fixes share most of their files
            if (path, text) not in self._renamed:
                self._renamed[path, text] = self.path(path), self.text(path, text)
        return dict(self._renamed[file] for file in files)

    def text(self, path: str, text: str) -> str:
        """Text of the file with this usual path, renamed."""
        for entry in ENTRY_POINTS.values():
            text = text.replace(entry, self.path(entry))
        if path.endswith(".md"):
            return text
        text = re.sub(r"(?<=require\(')\.[^']+", lambda module: self.path(module[0]), text)
        return _IDENTIFIER.sub(lambda word: self.identifiers.get(word[0], word[0]), text)

"""A policy's words, and the plain-text file that holds them."""

import re
from dataclasses import dataclass

from guardsmith.core.errors import GuardsmithError

MAX_CHARACTERS = 10_000
_HEADING = re.compile(
    r"^[ \t#*_>-]*(?P<name>allowed|not allowed|disallowed|forbidden)[ \t*_]*(?::[*_]*|$)",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Wording:
    disallowed: str
    allowed: str = ""

    def checked(self) -> "Wording":
        if not any(character.isalpha() for character in self.disallowed):
            raise GuardsmithError(
                "The policy does not say what is not allowed. Write at least one sentence, such "
                'as "Telling someone what to invest in."'
            )
        if len(self.disallowed) + len(self.allowed) > MAX_CHARACTERS:
            raise GuardsmithError(
                f"The policy is longer than {MAX_CHARACTERS:,} characters. Split it into several "
                "policies, one boundary each."
            )
        return Wording(self.disallowed.strip(), self.allowed.strip())

    def __str__(self) -> str:
        allowed = f"\nAllowed: {self.allowed}" if self.allowed else ""
        return f"Not allowed: {self.disallowed}{allowed}"


def parse(text: str) -> Wording:
    """What follows "Allowed:" is allowed. The rest, or what follows "Not allowed:", is not."""
    opening, *rest = _HEADING.split("\n".join(text.replace("\xa0", " ").splitlines()))
    disallowed = [line for line in opening.splitlines() if not line.startswith("#")]
    allowed: list[str] = []
    for heading, body in zip(rest[::2], rest[1::2], strict=True):
        (allowed if heading.lower() == "allowed" else disallowed).append(body.strip())
    return Wording("\n".join(disallowed), "\n".join(allowed)).checked()

"""How long work says where it is."""

from collections.abc import Callable

# Takes the share done (0 to 1) and what is happening. It raises to cancel the work.
Progress = Callable[[float, str], None]


def quiet(share: float, note: str) -> None:
    """For callers that show no progress."""


def between(progress: Progress, start: float, end: float, prefix: str = "") -> Progress:
    """Report a part of the work as that stretch of the whole."""
    return lambda share, note: progress(start + (end - start) * share, prefix + note)

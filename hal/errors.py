"""The one kind of error that is the user's to fix."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in what the user typed, saved or plugged in. The text names the cause and the fix."""


def suggest(word: str, options: Iterable[str]) -> str:
    """The end of a sentence about an unknown `word`: the nearest option, or else all of them."""
    known = sorted(options)
    if nearest := difflib.get_close_matches(word, known, n=1):
        return f"did you mean {nearest[0]}?"
    return f"choose from {', '.join(known)}." if known else "remove it."

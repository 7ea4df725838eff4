"""IDs, labels and column names as text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from similarities.errors import warn

_PADDING = " \t\r\n\v\f\x00\xa0\u2009\u200b\u202f\u3000\ufeff"
_FORMULA = re.compile(r"'*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,14})(\.0*)?|[+-]?\d\.\d+e\+\d\d")

_THING = "(sample|object|item|subject|feature|otu|series|sequence|seq|row|stimulus|file)"
ID_NAME = re.compile(f"{_THING}?(id|name)s?|sample|object|item|index|identifier|unnamed0")
LABEL_NAME = re.compile("(class)?labels?|class(es|name)?|category|group|target")
SUMMARY_NAME = re.compile("(grand)?totals?|sum|mean|average")


def strip(text: str) -> str:
    return text.strip(_PADDING)


def tidy(text: str) -> str:
    """Remove padding and no-break spaces, and compose accents, which macOS stores apart."""
    return unicodedata.normalize("NFC", strip(text)).replace("\xa0", " ")


def escape(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = tidy(text)
    return "'" + text if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unescape(text: str) -> str:
    text = tidy(text)
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def key(name: str) -> str:
    """What is left of a name without case and punctuation.

    R's read.csv turns "New York" into "New.York" and "18" into "X18", in the header only.
    """
    return re.sub(r"[\W_]+|^x(?=\d)", "", name.casefold().removesuffix(".0")) or name


def is_named(name: str, pattern: re.Pattern[str]) -> bool:
    return pattern.fullmatch(key(name)) is not None


def warn_of_lookalikes(names: Iterable[str], what: str) -> None:
    """Point out words that differ only in case, width or a final period, as slips of typing do."""
    seen: dict[str, str] = {}
    for name in dict.fromkeys(names):
        plain = unicodedata.normalize("NFKC", name).casefold().removesuffix(".")
        if sum(map(str.isalpha, plain)) > 1 and seen.setdefault(plain, name) != name:
            warn(
                f"{seen[plain]!r} and {name!r} are read as different {what}. "
                "If they are the same, spell them alike."
            )
            return


def as_classes(labels: Sequence[str | None]) -> list[str | None]:
    """Give blank labels as None, and spell a whole number alike throughout: 2, 2.0 and +2."""
    shortest: dict[float, str] = {}
    whole = sorted(filter(_WHOLE.fullmatch, set(filter(None, labels))), key=lambda s: (len(s), s))
    spelled = {label: shortest.setdefault(float(label), label) for label in whole}
    warn_of_lookalikes(filter(None, labels), "classes")
    return [spelled.get(label, label) if label else None for label in labels]


def as_text(number: float) -> str:
    """Spell a number that serves as an ID or a label: 7.0 is "7"."""
    return repr(float(number)).removesuffix(".0")


def is_numbering(names: list[str]) -> bool:
    """Whether the names are 0, 1, 2, … or 1, 2, 3, …."""
    return any(names == [str(i + start) for i in range(len(names))] for start in (0, 1))

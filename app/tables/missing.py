"""The words that mean a missing cell in a CSV or a sheet, without being declared."""

import re
from collections.abc import Collection

from app.schemas.table import FileOptions
from app.tables.rules import word_key

USUAL_MISSING = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "?", "."})
CODE = re.compile("[A-Z]{2,5}")
NOT_CODES = frozenset({"NA", "NAN", "NULL", "TRUE", "FALSE", "YES", "NO"})


def usual_words(options: FileOptions, known: Collection[str] | None) -> frozenset[str]:
    """List the usual words that are missing among levels. A `known` level is never one."""
    if options.missing == []:
        return frozenset()
    return USUAL_MISSING - set(map(word_key, [*(options.not_missing or ()), *(known or ())]))


def na_may_be_a_code(labels: Collection[str]) -> bool:
    """Tell whether NA stands among codes, where it could be Namibia or North America."""
    return "NA" in labels and any(map(CODE.fullmatch, set(labels) - NOT_CODES))

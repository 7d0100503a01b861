"""What the class names of other people's data sets and models mean here."""

import re
import unicodedata
from collections.abc import Mapping

BACKGROUND = "background"
IGNORE = "ignore"
_USUAL = {
    "platform": "platform landingplatform landingpad",
    "vehicle": "vehicle othervehicle smallvehicle largevehicle car van truck bus minibus pickup",
    "person": "person people pedestrian human",
    BACKGROUND: "background bicycle",
    IGNORE: "ignore ignored ignoredregion ignoredregions dontcare",
}
_MEANINGS = {name: meaning for meaning, names in _USUAL.items() for name in names.split()}


def meaning_of(name: str, renamed: Mapping[str, str]) -> str:
    """The user's new name for a class, else its usual meaning, else the name itself."""
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())
    return renamed.get(name) or _MEANINGS.get(letters, name)

"""The `--classes` option, which gives a data set's classes other names."""

import argparse

from ..core.errors import InputError


def add_classes_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--classes",
        nargs="+",
        action="extend",
        default=[],
        metavar="OLD=NEW",
        help="rename classes, by name or number: Tractor=vehicle Dog=background 7=ignore",
    )


def pairs(words: list[str], option: str) -> dict[str, str]:
    found = {}
    for word in words:
        old, _, new = (part.strip() for part in word.rpartition("="))
        if not old or not new or word.count("=") > 1:
            raise InputError(f"{option}: write OLD=NEW, with spaces between pairs, not {word}")
        found[old] = new
    return found

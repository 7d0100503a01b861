"""run.json says which experiment a run folder holds. Any other is refused, the difference named."""

import json
from datetime import datetime
from typing import Any

from ..core.errors import InputError
from ..results.differences import differences
from ..results.runs import cell_key
from ..results.store import RunFolder
from .compose import Experiment
from .identity import LOG_HINT

FINGERPRINTS = {
    "plugins": "the plug-in module {} changed",
    "files": "the file {} changed" + LOG_HINT,
    "weights": "landbench's weights {} changed",
    "code": "landbench's code {} changed",
}
MOST_NAMED = 6


def describe(
    experiment: Experiment, fingerprints: dict[str, Any], limits: dict[str, Any] | None
) -> dict[str, Any]:
    manifest = {
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "seed": experiment.first_seeds,
        "trials_each": None if limits else len(experiment.seeds),
        "limits": limits,
        "cells": [
            {
                "scenario": cell.scenario,
                "swept": cell.swept,
                "settings": cell.settings.model_dump(mode="json"),
            }
            for cell in experiment.cells
        ],
        **fingerprints,
    }
    return json.loads(json.dumps(manifest))  # as it will read back


def refuse_another(folder: RunFolder, wanted: dict[str, Any]) -> None:
    stored = folder.manifest()
    changes = _changed_values(_outline(stored), _outline(wanted))
    if not changes:
        settings = {cell_key(c["scenario"], c["swept"]): c["settings"] for c in stored["cells"]}
        for cell in wanted["cells"]:
            before = settings.get(cell_key(cell["scenario"], cell["swept"]), {})
            changes += _changed_values(before, cell["settings"])
    changes += _changed_values(stored["versions"], wanted["versions"])
    for kind, sentence in FINGERPRINTS.items():
        changes += [sentence.format(key) for key, _, _ in differences(stored[kind], wanted[kind])]
    if changes := list(dict.fromkeys(changes)):
        more = f"; and {len(changes) - MOST_NAMED} more" if len(changes) > MOST_NAMED else ""
        raise InputError(
            f"out: {folder.path} holds another experiment: {'; '.join(changes[:MOST_NAMED])}{more}."
            " Choose a new out"
        )


def _outline(manifest: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, set[Any]] = {}
    for cell in manifest["cells"]:
        for key, value in {"scenario": cell["scenario"], **cell["swept"]}.items():
            values.setdefault(key if key == "scenario" else f"the sweep of {key}", set()).add(value)
    values["seed"] = set(manifest["seed"])
    outline = {
        key: ",".join(map(str, sorted(options, key=lambda value: (isinstance(value, str), value))))
        for key, options in values.items()
    }
    return outline | ({"limits": manifest["limits"]} if manifest["limits"] else {})


def _changed_values(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    return [
        f"{key} was {first} and is now {second}" for key, first, second in differences(before, now)
    ]

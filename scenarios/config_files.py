"""Hydra's config groups, read from landbench's folder and from the user's.

Hydra resolves the defaults lists. It gets a repository of its own rather than `GlobalHydra`, so a
user's Hydra application is neither disturbed nor consulted.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import yaml
from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.object_type import ObjectType
from hydra.core.override_parser.types import Override, OverrideType, ValueType
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from ..core.errors import InputError
from ..core.files import read_text

SHIPPED = Path(__file__).with_name("conf")
SCENARIO, DEFAULT_SCENARIO = "scenario", "day"
MAX_FILE_MB = 1
SUFFIXES = (".yaml", ".yml")
_PRIMARY = "landbench"
_ODD_BASE = re.compile(r"[-+]?(0+[1-7][0-7]+|[1-9]\d*(:[0-5]?\d)+(\.\d*)?)")
_CLASS = re.compile(r"(\w+\.)+[A-Z]\w*")
_PACKAGE_HEADER = re.compile(r"^\s*#\s*@package\s+(\S+)", re.MULTILINE)


@dataclass(frozen=True)
class Layer:
    """Values from one file, nested from the top of the settings."""

    file: Path | None
    values: dict[str, Any]


class ConfigFiles:
    def __init__(self, folders: Sequence[Path], groups: Iterable[str]) -> None:
        self._source = _Source(folders, [*groups, SCENARIO])
        self._repository = _Repository(self._source)
        self._layers: dict[tuple[tuple[str, str], ...], list[Layer]] = {}

    def is_group(self, key: str) -> bool:
        return key in self._source.groups or "/" in key

    def option_named(self, group: str, text: str) -> str:
        """`text` may be the option's file, as a shell completes it."""
        named = (file for file in self._source.files_of(group) if file == Path(text).resolve())
        return next((file.stem for file in named), re.sub(r"\.ya?ml$", "", text))

    def options(self, group: str) -> list[str]:
        return self._source.list(group, ObjectType.CONFIG)

    def layers(self, choices: Mapping[str, str]) -> list[Layer]:
        """The files that `choices` select, weakest first."""
        key = tuple(choices.items())
        if key not in self._layers:
            self._layers[key] = self._select(choices)
        return self._layers[key]

    def _select(self, choices: Mapping[str, str]) -> list[Layer]:
        overrides = []
        for group, option in choices.items():
            if option not in self.options(group):
                raise self._source.no_such_choice(group, option)
            kind = OverrideType.CHANGE if group in self._source.groups else OverrideType.ADD
            overrides.append(Override(kind, group, ValueType.ELEMENT, option))
        try:
            selected = create_defaults_list(
                self._repository, _PRIMARY, overrides, prepend_hydra=False, skip_missing=False
            ).defaults
        except (HydraException, ValueError, RecursionError) as error:
            if isinstance(error, InputError):
                raise
            if isinstance(error, MissingConfigException) and error.missing_cfg_file:
                group, _, option = error.missing_cfg_file.rpartition("/")
                raise self._source.no_such_choice(group, option) from error
            files = ", ".join(f"{group}={option}" for group, option in choices.items())
            raise InputError(f"{files}: bad defaults list: {_one_line(error)}") from error

        def typed(path: str) -> bool:  # a group chosen by the command beats the scenario's values
            group = path.rpartition("/")[0]
            return group != SCENARIO and group in choices

        packages = {str(item.config_path): item.package for item in selected if not item.primary}
        return [self._layer(path, packages[path]) for path in sorted(packages, key=typed)]

    def _layer(self, path: str, package: str | None) -> Layer:
        values = cast(dict, OmegaConf.to_container(self._source.load_config(path).config))
        values.pop("defaults", None)
        for key in reversed(package.split(".") if package else []):
            values = {key: values}
        return Layer(self._source.file(path), values)


class _Repository(ConfigRepository):
    def __init__(self, source: ConfigSource) -> None:
        self.sources = [source]


class _Source(ConfigSource):
    """Unlike Hydra's own, it reads past a BOM, and needs no package header in a scenario."""

    def __init__(self, folders: Sequence[Path], groups: list[str]) -> None:
        super().__init__(_PRIMARY, f"{self.scheme()}://")
        self.folders = list(dict.fromkeys([*folders, SHIPPED.resolve()]))
        self.groups = groups

    @staticmethod
    def scheme() -> str:
        return _PRIMARY

    def available(self) -> bool:
        return True

    def is_group(self, config_path: str) -> bool:
        return config_path in self.groups or bool(self.list(config_path, None))

    def is_config(self, config_path: str) -> bool:
        return config_path == _PRIMARY or bool(self._named(config_path))

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        return sorted({file.stem for file in self.files_of(config_path)})

    def _named(self, config_path: str) -> Sequence[Path]:
        group, _, name = config_path.rpartition("/")
        return [file for file in self.files_of(group) if name in (file.stem, file.name)]

    def files_of(self, group: str) -> Sequence[Path]:
        files = (file for folder in self.folders for file in (folder / group).glob("*.y*ml"))
        return [file for file in files if file.suffix in SUFFIXES and file.is_file()]

    def no_such_choice(self, group: str, option: str) -> InputError:
        choices = self.list(group, None)
        offer = f"choose from {', '.join(choices)}, or " if choices else ""
        advice = f"put {group}/{Path(option).name}.yaml in the working folder or under --config-dir"
        if group in ("perception", "controller") and _CLASS.fullmatch(option):
            advice = f"plug a class in with {group}._target_={option}"
        return InputError(f"{group}: no choice {option!r}; {offer}{advice}")

    def file(self, config_path: str) -> Path:
        found = self._named(config_path)
        if len(found) > 1:
            raise InputError(f"{found[0]} has the same name as {found[1]}; rename it")
        return found[0]

    def load_config(self, config_path: str) -> ConfigResult:
        if config_path == _PRIMARY:
            defaults = [{group: None} for group in self.groups if group != SCENARIO]
            config = OmegaConf.create({"defaults": [*defaults, {SCENARIO: DEFAULT_SCENARIO}]})
            return ConfigResult(self.provider, self.path, config, {"package": None})
        text, config = _read(self.file(config_path))
        header = _PACKAGE_HEADER.search(text)
        package = header[1] if header else None
        if config_path.startswith(f"{SCENARIO}/"):
            package = package or "_global_"
            self._complete_defaults(config, self.file(config_path).stem)
        return ConfigResult(self.provider, self.path, config, {"package": package})

    def _complete_defaults(self, scenario: DictConfig, own_name: str) -> None:
        """At the top or in `defaults`, `perception: ir` means `override /perception: ir`, and
        `scenario: night` starts from that scenario."""
        named = [
            {key: scenario.pop(key)}
            for key, value in scenario.items_ex(resolve=False)
            if key in self.groups and isinstance(value, str)
        ]
        listed = scenario.get("defaults") or []
        if not isinstance(listed, list | ListConfig):
            raise ValueError("defaults must be a list")
        bases, choices = [], []
        for entry in [*listed, *named]:
            key = str(next(iter(entry), "")) if isinstance(entry, Mapping) else ""
            group = key.removeprefix("override ").lstrip("/")
            if group not in self.groups:
                bases.append(entry)
            elif group != SCENARIO:
                choices.append({f"override /{group}": entry[key]})
            elif entry[key] != own_name:  # `--cfg job` prints a scenario's own name
                bases.append(entry[key])
        scenario.defaults = bases + choices


def _read(file: Path) -> tuple[str, DictConfig]:
    text = read_text(file, MAX_FILE_MB)
    try:
        if not text.strip():
            raise InputError(f"{file}: is empty")
        if not isinstance(yaml.compose(text), yaml.MappingNode | None):
            raise InputError(f"{file}: expected `key: value` lines, with a space after each colon")
        for token in yaml.scan(text):
            if (
                isinstance(token, yaml.ScalarToken)
                and token.plain
                and _ODD_BASE.fullmatch(token.value)
            ):
                raise InputError(
                    f"{file}, line {token.start_mark.line + 1}: YAML reads {token.value} in base 8"
                    " or 60; write a plain number, or quote it if it is text"
                )
        return text, cast(DictConfig, OmegaConf.create(text))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{file}{line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, OmegaConfBaseException) as error:
        raise InputError(f"{file}: {_one_line(error)}") from error


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())

"""The `landbench` command. Only the chosen command's module is imported, so help is quick."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from ..core.errors import InputError

# Each module has `add_arguments(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "run": ("run", "Fly trials; -m sweeps."),
    "report": ("report", "Write a run's HTML report, or compare two runs seed by seed."),
    "replay": ("replay", "Draw a stored trial as a video or a strip of stills."),
    "check": ("check", "Compare perception accuracy with a baseline."),
    "limits": ("limits", "Find the value of a setting at which landing stops working."),
    "perceive": ("perceive", "Run perception on your own image, folder or video."),
    "export": ("export", "Write labelled synthetic data."),
    "train detector": ("train_detector", "Fit the detector to a YOLO-format data set."),
    "train slz": ("train_slz", "Fit the safe-landing-zone network."),
    "evaluate detector": ("evaluate_detector", "Score a detector on a data set."),
    "evaluate fusion": ("evaluate_fusion", "Score image fusion on visible-thermal pairs."),
    "evaluate pose": ("evaluate_pose", "Compare pose solvers and pad layouts."),
    "evaluate slz": ("evaluate_slz", "Score safe landing zones on a data set."),
    "airsim": ("airsim", "Print AirSim's settings, test a running one, or stand in for it."),
    "pad": ("pad", "Draw the pad at true scale."),
}
TRAIN_EXTRA = {"torch", "onnx", "safetensors", "huggingface_hub"}
BAD_INPUT, INTERRUPTED = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    command = _chosen_command(words)
    module_name, summary = COMMANDS[command]
    try:
        module = importlib.import_module(f".{module_name}", __package__)
        parser = argparse.ArgumentParser(prog=f"landbench {command}", description=summary)
        module.add_arguments(parser)
        return module.run(parser.parse_intermixed_args(words[len(command.split()) :]))
    except InputError as error:
        return _refuse(command, str(error))
    except ModuleNotFoundError as error:
        if error.name not in TRAIN_EXTRA:
            raise
        advice = "install the `train` extra: pip install 'landbench[train]'"
        return _refuse(command, f"{error.name} is missing; {advice}")
    except KeyboardInterrupt:
        print(f"landbench {command}: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:  # as in `landbench run --cfg job | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _chosen_command(words: list[str]) -> str:
    """The command that `words` start with. Without one, exit with help or a usage error."""
    for command in COMMANDS:
        if words[: len(command.split())] == command.split():
            return command
    family = {name: entry for name, entry in COMMANDS.items() if name.split()[:1] == words[:1]}
    offered = family or COMMANDS
    parser = argparse.ArgumentParser(
        prog="landbench",
        usage="landbench COMMAND ...",
        description="Land a drone on a moving vehicle without GNSS, in fog and at night.",
        epilog="commands:\n"
        + "\n".join(f"  {name:<19}{summary}" for name, (_, summary) in offered.items())
        + "\n\n`landbench COMMAND --help` describes one command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"landbench {version('landbench')}")
    parser.parse_known_args(words)
    typed = " ".join(words[: 2 if family else 1])
    problem = f"no command {typed!r}" if typed else "a command is needed"
    print(f"landbench: {problem}; choose from {', '.join(offered)}", file=sys.stderr)
    raise SystemExit(BAD_INPUT)


def _refuse(command: str, message: str) -> int:
    print(f"landbench {command}: {message}", file=sys.stderr)
    return BAD_INPUT


if __name__ == "__main__":
    sys.exit(main())

"""A command's options, checked by a settings model."""

from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from .errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def checked_options(model: type[Model], /, **options: Any) -> Model:
    """A refusal names the option as it is typed: `--val-frames` for `val_frames`."""
    try:
        return model(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        option = "".join(f"--{key}: ".replace("_", "-") for key in problem["loc"][:1])
        cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        raise InputError(option + cause) from None

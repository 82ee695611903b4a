"""Field types that several schemas share, and validation errors in plain words."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError


class Stored(BaseModel):
    """A part of a stored record. Keys that a later release adds are kept."""

    model_config = ConfigDict(extra="allow", frozen=True)


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


def _not_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("must be a number, not true or false")
    return value


Text = Annotated[str, AfterValidator(_not_blank)]
Name = Annotated[Text, BeforeValidator(_number_as_text, json_schema_input_type=str | int)]
"""Text for which a whole number may stand: 7 reads as "7"."""
Index = Annotated[int, Field(ge=0), BeforeValidator(_not_bool)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_bool)]
Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


def explain(error: ValidationError) -> list[str]:
    """One short line for each fault, led by where it is: `units[2].text: is empty`."""
    lines = []
    for fault in error.errors(include_url=False):
        if _is_of_another_branch(fault["loc"], fault["input"], fault["type"]):
            continue
        # A step in angle brackets is the tag of a union's branch, which means nothing to a user.
        steps = [f"[{s}]" if isinstance(s, int) else f".{s}" for s in fault["loc"] if str(s)[:1] != "<"]
        where = "".join(steps).lstrip(".")
        if fault["type"] == "value_error":
            message = str(fault["ctx"]["error"])
        elif fault["type"] == "missing":
            message = "is missing"
        else:
            message = f"{fault['msg'][0].lower()}{fault['msg'][1:]} (found {fault['input']!r:.60})"
        lines += [f"{where}: {line}" if where else line for line in message.splitlines()]
    return lines


def _is_of_another_branch(location: tuple[int | str, ...], value: Any, kind: str) -> bool:
    """A union reports the errors of all its branches. Only the branch for the value's type helps."""
    if not location or not str(location[-1]).startswith("<") or not kind.endswith("_type"):
        return False
    return location[-1] == "<object>" or isinstance(value, dict)

"""What all public functions share: how they take their keywords."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_args

from coherence.errors import CoherenceError, some
from coherence.io.files import tracking_inputs
from coherence.options.base import Keyword

P = ParamSpec("P")
R = TypeVar("R")


def public(function: Callable[P, R]) -> Callable[P, R]:
    """For a function that ends with `**options: Unpack[SomeKeywords]`.

    Its signature lists those keywords for `help` and notebooks, any other is refused, and None stands for
    the default. No output that it writes can replace a file that it has read.
    """
    *own, rest = inspect.signature(function).parameters.values()
    keywords: Mapping[str, Keyword] = get_args(rest.annotation)[0]
    defaults = {name: keyword.field.default for name, keyword in keywords.items()}
    listed = [
        *own,
        *(inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=d) for n, d in defaults.items()),
    ]

    @wraps(function)
    def checked(*arguments: Any, **given: Any) -> R:
        if unknown := given.keys() - {parameter.name for parameter in listed}:
            raise CoherenceError(
                f"bad option {min(unknown)}: this function takes {some(sorted(keywords), 60)}"
            )
        chosen = {
            name: value for name, value in given.items() if value is not None or defaults.get(name) is None
        }
        with tracking_inputs():
            return function(*arguments, **chosen)

    checked.__signature__ = inspect.signature(function).replace(parameters=listed)  # type: ignore[attr-defined]
    return checked

"""What several commands take besides options: their data, runs and outputs."""

import logging
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="A file, or a dataset: starter-dialogues, starter-stories, starter-questions, ce or art.",
    ),
]
Run = Annotated[Path, Argument(metavar="RUN", help="A folder saved by `coherence score --out`.")]
FullSet = Annotated[
    str | None,
    Option(metavar="FILE", help="The larger set that DATA was drawn from, for the accuracy in brackets."),
]
MODEL = Option(metavar="NAME_OR_FOLDER", help="A checkpoint, or a server's model.")
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Let the output replace an earlier one.")]


def output_flag(value: str, help: str) -> Any:
    """Every command names its output in the same ways."""
    return Option("--out", "--output", "-o", metavar=value, help=help)


Output = Annotated[Path | None, output_flag("FILE", "Write here instead of printing.")]


def join_launch(chosen: dict[str, Any]) -> bool:
    """Under `torchrun` or `accelerate launch`, share the work. True for the process that prints."""
    if "RANK" not in os.environ or os.environ.get("WORLD_SIZE", "1") == "1":
        return True
    chosen["distributed"] = True
    if os.environ["RANK"] != "0":
        logging.getLogger("coherence").setLevel(logging.ERROR)
    return os.environ["RANK"] == "0"

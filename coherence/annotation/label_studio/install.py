"""Label Studio in an environment of its own: it pins versions that would clash with ours."""

import os
import subprocess
import sys
from collections import deque
from pathlib import Path

from filelock import FileLock

from coherence.data.named import cache_folder
from coherence.errors import CoherenceError, note

VERSION = "1.23.2"


def environment() -> Path:
    chosen = os.environ.get("COHERENCE_STUDIO_ENV")
    return (Path(chosen) if chosen else cache_folder() / f"label-studio-{VERSION}").absolute()


def installed_python() -> Path:
    """The environment's interpreter, after installing Label Studio there if need be."""
    folder = environment()
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    marker = folder / f"installed-{VERSION}"  # written last, so that an interrupted install is taken up again
    if marker.exists() and python.exists():
        return python
    if folder.exists() and any(folder.iterdir()) and not (folder / "pyvenv.cfg").exists():
        raise CoherenceError(f"{folder} holds other files; set COHERENCE_STUDIO_ENV to a new folder")
    if folder.resolve() == Path(sys.prefix).resolve():
        raise CoherenceError("Label Studio cannot share coherence's environment; unset COHERENCE_STUDIO_ENV")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (marker.exists() and python.exists()):
            note(f"Installing Label Studio {VERSION} in {folder} (about 1 GB, once)")
            _uv(["venv", "--quiet", "--allow-existing", "--python", sys.executable, str(folder)])
            _uv(["pip", "install", "--python", str(python), f"label-studio=={VERSION}"])
            marker.touch()
    return python


def clean_variables() -> dict[str, str]:
    """The environment, without variables that would expose our packages or disable bytecode caching."""
    unwanted = ("PYTHONPATH", "PYTHONHOME", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if name not in unwanted}


def _uv(arguments: list[str]) -> None:
    """uv takes a quarter of pip's time over these 160 packages, and needs no `ensurepip`."""
    last: deque[str] = deque(maxlen=8)
    with subprocess.Popen(
        [sys.executable, "-m", "uv", *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        cwd=environment().parent,  # away from the uv settings of the user's own project
        env=clean_variables(),
    ) as process:
        for line in process.stdout or ():
            last.append(f"  {line.strip():.300}")
            if line.strip().startswith(("Resolved", "Downloaded", "Prepared", "Installed")):
                note(last[-1])
    if process.returncode:
        raise CoherenceError(
            "\n".join(["cannot install Label Studio. The installer, uv, ended with:", *last])
        )

"""Name every output of a run, and check the names before any work starts."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gpuls.io.formats import split_name
from gpuls.io.writing import mask_format


@dataclass(frozen=True)
class Job:
    """One input, and the files to be made from it."""

    source: Path
    mask: Path
    overlay: Path | None
    animation: Path | None


def plan_jobs(
    sources: Sequence[Path],
    *,
    output: str | None,
    overlay: str | None,
    animate: str | None,
    stats: Path | None,
    other_inputs: Iterable[Path],
) -> list[Job]:
    """Name and check the outputs, then make the folders that were asked for.

    `output`, `overlay` and `animate` are text as typed, since a final slash marks a folder.
    """
    several = len(sources) > 1
    folders: set[Path] = set()

    def place(flag: str, typed: str, name: str) -> Path:
        path = Path(typed)
        if not (path.is_dir() or typed.endswith(("/", os.sep))):
            if not several:
                return path
            if path.exists() or split_name(path)[1] or path.suffix.lower() == ".gif":
                raise ValueError(f"with several inputs, {flag} must be a folder, not {typed}")
        folders.add(path)
        return path / name

    jobs = [
        Job(
            source,
            place("--output", output or ".", f"{stem}_mask{_mask_extension(source)}"),
            place("--overlay", overlay, f"{stem}_overlay.png") if overlay else None,
            place("--animate", animate, f"{stem}_evolution.gif") if animate else None,
        )
        for source, stem in zip(sources, _distinct_stems(sources), strict=True)
    ]
    require_extension("--stats", stats, ".csv", ".json")
    for job in jobs:
        mask_format(job.mask)
        require_extension("--overlay", job.overlay, ".png")
        require_extension("--animate", job.animation, ".gif")
    named = (path for job in jobs for path in (job.mask, job.overlay, job.animation))
    outputs = [path for path in (*named, stats) if path is not None]
    _require_distinct([*sources, *other_inputs], outputs)
    for folder in folders:
        _make_folder(folder)
    for path in outputs:
        require_writable(path)
    return jobs


def require_extension(flag: str, path: Path | None, *extensions: str) -> None:
    if path is not None and path.suffix.lower() not in extensions:
        raise ValueError(f"{flag} must end in {' or '.join(extensions)}, unlike {path}")


def require_writable(path: Path) -> None:
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: there is no folder {target.parent}")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: something other than a file has that name")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")


def _make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"cannot make the folder {folder}: {error.strerror}") from error


def _mask_extension(source: Path) -> str:
    """The input's own format, which can keep its geometry, unless that is lossy."""
    _, file_format = split_name(source)
    return file_format.extensions[0] if file_format and file_format.write else ".png"


def _distinct_stems(sources: Sequence[Path]) -> list[str]:
    """Each input's stem; where stems clash, with its folders, and then its extension too."""
    paths = [Path(os.path.normpath(source.absolute())) for source in sources]
    common = len(Path(os.path.commonpath([path.parent for path in paths])).parts)
    stems = [split_name(path)[0] for path in paths]
    in_folders = [
        "_".join([*path.parent.parts[common:], stem])
        for path, stem in zip(paths, stems, strict=True)
    ]
    in_full = ["_".join(path.parts[common:]).replace(".", "_") for path in paths]
    for longer_stems in (in_folders, in_full):
        uses = Counter(stem.casefold() for stem in stems)
        stems = [
            stem if uses[stem.casefold()] == 1 else longer
            for stem, longer in zip(stems, longer_stems, strict=True)
        ]
    return stems


def _require_distinct(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    taken = {_identity(path): f"the input {path}" for path in inputs}
    for path in outputs:
        identity = _identity(path)
        if identity in taken:
            raise ValueError(f"cannot write {path}: it would overwrite {taken[identity]}")
        taken[identity] = f"the output {path}"


def _identity(path: Path) -> object:
    """A value that is equal for all names of one file, whether or not it exists yet."""
    target = Path(os.path.realpath(path))
    try:
        status = target.stat()
    except OSError:
        # Some file systems ignore case.
        return str(target).casefold()
    return status.st_dev, status.st_ino

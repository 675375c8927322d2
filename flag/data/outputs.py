"""Atomic output: files appear whole and together, or not at all."""

import io
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Self, cast

from isal import igzip

from flag.data.places import STANDARD_STREAM, PathLike
from flag.errors import DataError, UsageError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_RECYCLED_BYTES = 8 << 20
_SLOW_DISK_SECONDS = 0.05


def is_stream(target: PathLike) -> bool:
    """Standard output, a pipe or a device: written in place, with nothing beside it."""
    path = Path(target).expanduser()
    return target == STANDARD_STREAM or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Turn a failure to write into one clear error."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(
            f"cannot write {name}: {error.strerror or error}. Choose a folder that exists, that "
            "you may write to and that has room. No file was changed."
        ) from error


class _Streamed(io.FileIO):
    """A file that hands its pages back as it grows, so a large output reuses a little memory.

    Filling fresh page cache is slow on virtual machines, and pushes out the input that is still
    being read. On a disk too slow to keep up, the cache is the better buffer, and this stops.
    """

    _keeps_up = hasattr(os, "posix_fadvise")
    _next = 4 * _RECYCLED_BYTES

    def write(self, data: "ReadableBuffer", /) -> int:
        count = super().write(data)
        if self._keeps_up and self.tell() > self._next:
            started, self._next = time.monotonic(), self.tell() + _RECYCLED_BYTES
            os.posix_fadvise(self.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            self._keeps_up = time.monotonic() - started < _SLOW_DISK_SECONDS
        return count


class Outputs:
    """A set of files, each written under a hidden name and renamed when all are complete."""

    def __init__(self, inputs: Iterable[object] = ()) -> None:
        """No output may replace any of the ``inputs`` that is a path."""
        self._inputs = [Path(i).expanduser() for i in inputs if isinstance(i, str | os.PathLike)]
        self._drafts: dict[Path, Path] = {}
        self._folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                for path, draft in self._drafts.items():
                    with writing(path):
                        if path.exists():
                            shutil.copymode(path, draft)
                        draft.replace(path)
                self._folders.clear()
        finally:
            for draft in self._drafts.values():
                shutil.rmtree(draft, ignore_errors=True)
                draft.unlink(missing_ok=True)
            for folder in reversed(self._folders):
                with suppress(OSError):
                    folder.rmdir()

    def make_folder(self, target: PathLike) -> Path:
        """Make a folder if it is missing. It goes again if the run fails."""
        path = Path(target).expanduser()
        with writing(path):
            if not path.is_dir():
                path.mkdir()
                self._folders.append(path)
        return path

    def reserve(self, target: PathLike) -> None:
        """Claim a name, so that a bad one is refused before any long work."""
        with writing(target):
            if is_stream(target):
                return
            path = Path(target).expanduser().resolve()
            if path in self._drafts:
                raise UsageError(f"{target} is named for two outputs. Give each its own name.")
            if path.is_dir():
                raise UsageError(f"{target} is a folder. Give the name of a file to write.")
            for source in filter(Path.exists, self._inputs):
                inside = source.is_dir() and path.is_relative_to(source.resolve())
                if inside or (path.exists() and path.samefile(source)):
                    raise DataError(
                        f"{target} is part of the input, and writing there would destroy it. "
                        "Choose another name."
                    )
            if path.exists() and not os.access(path, os.W_OK):
                raise PermissionError("the file is read-only")
            draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.part")
            draft.touch(exist_ok=False)
            self._drafts[path] = draft

    def folder_draft(self, target: PathLike) -> Path:
        """For a reserved name, the unused path at which another program is to make a folder."""
        draft = self._drafts[Path(target).expanduser().resolve()]
        draft.unlink()
        return draft

    @contextmanager
    def open(self, target: PathLike) -> Iterator[IO[bytes]]:
        """A file to write bytes to; a name that ends in .gz is compressed."""
        path = Path(target).expanduser()
        with writing(target), ExitStack() as stack:
            file: IO[bytes]
            if target == STANDARD_STREAM:
                file = sys.stdout.buffer
            else:
                if not is_stream(target) and path.resolve() not in self._drafts:
                    self.reserve(target)
                draft = self._drafts.get(path.resolve())
                file = stack.enter_context(
                    path.open("wb") if draft is None else io.BufferedWriter(_Streamed(draft, "w"))
                )
            stack.callback(file.flush)
            if path.suffix.lower() == ".gz":
                packed = igzip.IGzipFile("", "wb", compresslevel=2, fileobj=file, mtime=0)  # type: ignore[no-untyped-call]
                file = cast("IO[bytes]", stack.enter_context(packed))
            yield file

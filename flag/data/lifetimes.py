"""What a verb holds only while it runs, such as frames in Spark's cache."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

_HELD: ContextVar[ExitStack] = ContextVar("held")


@contextmanager
def releasing() -> Iterator[None]:
    """Around a verb: however it ends, run what was left to ``release_later``."""
    with ExitStack() as held:
        held.callback(_HELD.reset, _HELD.set(held))
        yield


def release_later(release: Callable[[], object]) -> None:
    _HELD.get().callback(release)

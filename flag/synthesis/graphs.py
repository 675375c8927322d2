"""What the two models of who meets which item have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from flag.labelling.histogram import Floats, Ints
from flag.synthesis.streams import Stream

CHUNK = 1 << 17
"""About how many edges are drawn at once. It decides which numbers go where, so it is fixed."""
LOW_HALF = (1 << 32) - 1


@dataclass(frozen=True)
class Tastes:
    """``strength`` is the share of a profile that is moved into the user's own taste."""

    count: int = 1
    strength: float = 0.0


class Graph(ABC):
    """Users are numbered by id. Items are numbered by rank, the most popular first.

    The ranks are dealt to the tastes in turn, so that every taste has hits and a long tail.
    """

    user_tastes: Ints

    def __init__(self, sizes: Floats, items: int, tastes: Tastes, seed: int) -> None:
        self.sizes = sizes
        """Each user's target number of items."""
        self.tastes, self.seed = tastes, seed
        self.item_ids = Stream(seed, "item ids").permutation(items)
        self.item_tastes = np.arange(items) % tastes.count

    @abstractmethod
    def draw(self, users: slice, stream: Stream) -> tuple[Ints, Ints]:
        """Some users' edges: the user, counted from the slice's start, and the item's rank."""

    @abstractmethod
    def target_popularity(self) -> Floats:
        """Each item's target number of users."""

    def edges(self) -> Iterator[tuple[Ints, Ints]]:
        """Chunks of (user, item), from 0, in order of user and then item."""
        work = (np.rint(self.sizes).astype(np.int64) + 2).cumsum()
        cuts = np.searchsorted(work, np.arange(CHUNK, work[-1], CHUNK))
        stream = Stream(self.seed, "edges")
        for first, last in pairwise(sorted({0, *cuts.tolist(), len(work)})):
            users, ranks = self.draw(slice(first, last), stream)
            pairs = users << 32 | self.item_ids[ranks]
            pairs.sort()
            yield (pairs >> 32) + first, pairs & LOW_HALF

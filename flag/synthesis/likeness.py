"""A graph drawn from the configuration model, in time that follows the number of edges."""

import numpy as np

from flag.labelling.histogram import Floats, Ints
from flag.synthesis.configuration import Classes, fit_probabilities
from flag.synthesis.graphs import Graph, Tastes
from flag.synthesis.streams import Stream


class LikeGraph(Graph):
    """Items fall into bands whose degrees are within a factor of two.

    A user skips through each band at the probability of its first item, and keeps each item hit
    in proportion to its own probability. So there are at most two candidates for each edge.
    """

    def __init__(self, users: Classes, items: Classes, tastes: Tastes, seed: int) -> None:
        order = Stream(seed, "user ids").permutation(int(users.counts.sum()))
        self._user_classes, self._item_classes = users.members()[order], items.members()
        super().__init__(users.degrees[self._user_classes], len(self._item_classes), tastes, seed)
        self.user_tastes = (
            order + Stream(seed, "tastes").below(np.r_[tastes.count])
        ) % tastes.count
        self.probabilities = fit_probabilities(users, items)
        self._popularity = items.degrees[self._item_classes]
        self._starts = np.flatnonzero(np.diff(np.frexp(self._popularity)[1], prepend=-1000))
        self._ends = np.append(self._starts[1:], len(self._popularity))

    def target_popularity(self) -> Floats:
        return self._popularity

    def draw(self, users: slice, stream: Stream) -> tuple[Ints, Ints]:
        classes, tastes = self._user_classes[users], self.user_tastes[users]
        owners, bands = np.divmod(np.arange(len(classes) * len(self._starts)), len(self._starts))
        starts, ends, count = self._starts[bands], self._ends[bands], self.tastes.count

        def scan(firsts: Ints, stride: int, own: bool) -> tuple[Ints, Ints]:
            ceilings = self._chances(classes[owners], np.minimum(firsts, ends - 1), own)
            runs, steps = draw_successes(-((firsts - ends) // stride), ceilings, stream)
            who, ranks = owners[runs], firsts[runs] + steps * stride
            chances = self._chances(classes[who], ranks, own)
            kept = stream.uniforms(len(runs)) * ceilings[runs] < chances
            return who[kept], ranks[kept]

        inside = scan(starts + (tastes[owners] - starts) % count, count, own=True)
        if count == 1:
            return inside
        who, ranks = scan(starts, 1, own=False)
        outside = self.item_tastes[ranks] != tastes[who]
        return np.r_[inside[0], who[outside]], np.r_[inside[1], ranks[outside]]

    def _chances(self, classes: Ints, ranks: Ints, own: bool) -> Floats:
        """Tastes move probability from the other tastes to the user's own, and keep its mean."""
        chances: Floats = self.probabilities[classes, self._item_classes[ranks]]
        if others := self.tastes.count - 1:
            moved = self.tastes.strength * np.minimum(chances * others, 1 - chances)
            chances += moved if own else -moved / others
        return chances


def draw_successes(lengths: Ints, chances: Floats, stream: Stream) -> tuple[Ints, Ints]:
    """The successes in runs of Bernoulli trials, as (run, trial), by their geometric gaps."""
    runs = np.flatnonzero((lengths > 0) & (chances > 1e-100))
    last = np.full(len(runs), -1)
    found = [(runs[:0], runs[:0])]
    while len(runs):
        limits, rates = lengths[runs], np.log1p(-np.minimum(chances[runs], 1 - 2.0**-53))
        counts = ((limits - 1 - last) * chances[runs]).astype(np.int64) + 1
        of, ends = np.repeat(np.arange(len(runs)), counts), counts.cumsum() - 1
        gaps = np.log(1 - stream.uniforms(len(of))) / rates[of]
        trials = (np.minimum(gaps, 2.0**31).astype(np.int64) + 1).cumsum()
        trials += (last - np.append(0, trials[ends[:-1]]))[of]
        inside = trials < limits[of]
        found.append((runs[of[inside]], trials[inside]))
        runs, last = runs[inside[ends]], trials[ends][inside[ends]]
    hit_runs, hit_trials = map(np.concatenate, zip(*found, strict=True))
    return hit_runs, hit_trials

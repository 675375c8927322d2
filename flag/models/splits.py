"""Which users train, validate and test, and the scores of predictions."""

from dataclasses import dataclass

import numpy as np

from flag.labelling.hashing import Words, mix, uniforms
from flag.labelling.histogram import Ints


@dataclass(frozen=True)
class Split:
    """Positions of users, in order."""

    train: Ints
    validation: Ints
    test: Ints


def split_users(users: Ints, digests: Words, seed: int, validation: int, test: int) -> Split:
    """Hold out so many of the users at random, by a hash of the seed and their ids alone."""
    # FLAG draws from the same digests and seeds. Unmixed, the test users would all be in group B.
    shuffled = users[np.argsort(uniforms(mix(digests), seed), kind="stable")]
    parts = np.split(shuffled, [test, test + validation])
    return Split(*map(np.sort, reversed(parts)))


def macro_f1(truth: Ints, prediction: Ints) -> float:
    """The mean F1 of the classes that are true of someone or predicted for someone."""
    named = np.bincount(np.concatenate([truth, prediction]))
    hits = np.bincount(truth[truth == prediction], minlength=len(named))
    return float(np.mean(2 * hits[named > 0] / named[named > 0]))

"""How close `flag synthesize` comes to its targets, and whether tastes can be learnt.

Needs `pip install bicm implicit`, and MovieLens 1M under FLAG_TEST_DATA.
"""

import argparse
import contextlib
import io

import numpy as np
import polars as pl
from bicm import BipartiteGraph
from harness import movielens, print_table
from implicit.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import flag
from flag.synthesis.configuration import classes_of, fit_probabilities


def recalls(log: pl.DataFrame) -> list[float]:
    """Recall at 10 of one held-out item a user, for ALS and for popularity."""
    log = log.select(pl.col("user_id", "item_id").rank("dense") - 1)
    users, items = log.to_numpy()[np.random.default_rng(0).permutation(len(log))].T
    held = np.unique(users, return_index=True)[1]
    weights = np.ones(len(users), dtype=np.float32)
    weights[held] = 0
    train = sparse.csr_matrix((weights, (users, items)))
    train.eliminate_zeros()
    with threadpool_limits(1):
        model = AlternatingLeastSquares(16, regularization=10, alpha=5, random_state=0)
        model.fit(train, show_progress=False)
    seen, found = train.toarray() > 0, []
    for scores in model.user_factors @ model.item_factors.T, seen.sum(axis=0):
        best = np.argpartition(np.where(seen, np.inf, -scores), 10)[:, :10]
        found.append((best == items[held, None]).any(axis=1).mean())
    return found


def difference_from_bicm() -> float:
    log = flag.synthesize(users=200, items=150, exponent=1.2, max_size=80).log
    sides = [np.sort(log[name].value_counts()["count"].to_numpy())[::-1] for name in log.columns]
    users, items = map(classes_of, sides)
    ours = fit_probabilities(users, items)[users.members()][:, items.members()]
    with contextlib.redirect_stdout(io.StringIO()):
        theirs = BipartiteGraph(degree_sequences=sides).get_bicm_matrix()
    return np.abs(ours - theirs).max()


def likeness(seeds: range):
    for tastes in None, 10:
        runs = [flag.synthesize(like=movielens(), tastes=tastes, seed=seed) for seed in seeds]
        total = max(abs(run.interactions / run.target_interactions - 1) for run in runs)
        users = max(run.sizes.distance for run in runs)
        items = max(run.popularity.distance for run in runs)
        yield tastes or "none", f"{total:.2%}", f"{users:.3f}", f"{items:.3f}"


def learning():
    sources = {
        "Parameters": {"users": 5000, "items": 2000, "exponent": 1.8, "min_size": 10},
        "Like MovieLens 1M": {"like": movielens()},
    }
    for name, source in sources.items():
        for tastes in None, 10:
            scores = recalls(flag.synthesize(**source, tastes=tastes).log)
            yield name, tastes or "none", *(f"{score:.3f}" for score in scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one seed, not ten")
    seeds = range(1 if parser.parse_args().quick else 10)
    if movielens() is None:
        parser.error("set FLAG_TEST_DATA to a folder that holds ml-1m")
    print(f"Exponent fitted to the preset: {flag.fit(flag.synthesize(preset='xing').log).exponent}")
    print(f"Largest difference from bicm's probabilities: {difference_from_bicm():.0e}\n")
    print_table(("Tastes", "Total off by", "KS, users", "KS, items"), likeness(seeds))
    print()
    print_table(("Log", "Tastes", "ALS", "Popularity"), learning())


if __name__ == "__main__":
    main()

"""``flag audit`` from files beside ranx and pytrec_eval, and what a ``stress`` grid adds.

python benchmarks/audit_speed.py [--quick] [--users N] [--peers pytrec_eval ranx]
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import FLAG, print_table, side_by_side, time_process

import flag

ITEMS, K = 50_000, 10
PEERS = [sys.executable, Path(__file__).with_name("audit_peers.py")]


def write_files(folder: Path, users: int) -> None:
    """Ten items a user, about four relevant ones, and a log with skewed profile sizes."""
    random = np.random.default_rng(0)
    first, stride = random.integers(ITEMS, size=(users, 1)), random.integers(1, 99, (users, 1))
    candidates = (first + stride * np.arange(40)) % ITEMS
    ids, ranks = np.arange(1, users + 1).repeat(K), np.tile(np.arange(1, K + 1), users)
    scores = (1 - (ranks - random.uniform(0.1, 0.9, len(ranks))) / K).round(5)
    run = {"u": ids, "q": "Q0", "i": candidates[:, :K].ravel(), "r": ranks, "s": scores, "t": "x"}
    relevant = random.random(candidates.shape) < 0.075
    relevant[:, -1] = True
    qrels = {"u": relevant.nonzero()[0] + 1, "q": 0, "i": candidates[relevant], "r": 1}
    shuffled = pl.DataFrame(run).sample(fraction=1, shuffle=True, seed=0)
    for name, table in ("run", run), ("shuffled", shuffled), ("qrels", qrels):
        pl.DataFrame(table).write_csv(folder / f"{name}.txt", separator=" ", include_header=False)
    groups = np.where(random.random(users) < 0.3, "B", "A")
    pl.DataFrame({"user_id": range(1, users + 1), "flag_group": groups}).write_csv(
        folder / "labels.csv"
    )
    shape = {"items": ITEMS, "exponent": 2, "max_size": 5000}
    flag.synthesize(users=users, **shape, output=folder / "train.csv")


def main(folder: Path, users: int, peers: list[str], repeats: int) -> None:
    (small := folder / "small").mkdir()
    write_files(small, 100)
    write_files(folder, users)

    def files(place: Path) -> list[Path]:
        return [place / name for name in ("run.txt", "qrels.txt", "labels.csv")]

    run, qrels, labels = files(folder)
    audit = [*FLAG, "audit", "--test", qrels, "--labels", labels, "-o", folder / "flag.csv"]
    ours = {"flag audit, rows shuffled": [*audit, folder / "shuffled.txt"]}
    timings = side_by_side(ours | {"flag audit": [*audit, run]}, repeats)
    scores = pl.read_csv(folder / "flag.csv").filter(kind="score")
    for peer in peers:
        time_process([*PEERS, peer, *files(small), small / "out.json"])  # ranx compiles once
        timings[peer] = time_process([*PEERS, peer, *files(folder), folder / "out.json"])
        theirs = json.loads((folder / "out.json").read_text())
        for metric, group, value in scores.select("metric", "group", "value").iter_rows():
            assert abs(theirs[f"{metric} {group}"] - value) < 1e-9, (peer, metric, group)
    base = timings["flag audit"].seconds
    print(f"{users:,} users with {K} items each, from a TREC run and qrels:\n")
    rows = ((name, timing, f"{timing.seconds / base:.1f}") for name, timing in timings.items())
    print_table(["Tool", "Time and memory", "Times flag audit"], rows)

    stress = [*FLAG, "stress", run, "--test", qrels, "--train", folder / "train.csv", "--beta"]
    betas = ",".join(f"{0.05 * step:.2f}" for step in range(1, 11))
    grids = {
        "1 alpha, 1 beta": [*stress, 0.3, "--alpha", 0.2],
        "50 alphas, 10 betas": [*stress, betas, "--steps", 50],
    }
    print()
    print_table(["flag stress", "Time and memory"], side_by_side(grids, repeats).items())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20,000 users, once")
    parser.add_argument("--users", type=int, default=1_000_000)
    parser.add_argument("--peers", nargs="*", default=["pytrec_eval", "ranx"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        main(
            Path(name),
            *((20_000, given.peers, 1) if given.quick else (given.users, given.peers, 3)),
        )

"""``flag evaluate`` beside Fairlearn's MetricFrame, and on a file of 25 million rows.

python benchmarks/evaluate_speed.py [--quick]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from fairlearn.metrics import (
    MetricFrame,
    false_negative_rate,
    false_positive_rate,
    selection_rate,
    true_positive_rate,
)
from harness import FLAG, print_table, time_call, time_process

import flag

RATES = {
    "selection": selection_rate,
    "recall": true_positive_rate,
    "false_positive": false_positive_rate,
    "false_negative": false_negative_rate,
}


def make_rows(rows, seed=0):
    """Two classes and seven groups, among 160,000 users."""
    rng = np.random.default_rng(seed)
    user, y = rng.integers(160_000, size=rows), rng.integers(2, size=rows)
    p = np.where(rng.random(rows) < 0.7 + 0.02 * (user % 7), y, 1 - y)
    return pl.DataFrame({"user_id": user, "y": y, "p": p, "g": user % 7})


def beside_fairlearn(rows, resamples=None, text=False):
    """Fairlearn gives four rates for one class. Flag gives every score, interval and test."""
    _, y, p, g = (column.to_numpy() for column in make_rows(rows))
    g = np.array([f"group {k}" for k in range(7)], object)[g] if text else g
    bootstrap = {"n_boot": resamples, "ci_quantiles": [0.025, 0.975]} if resamples else {}
    start = time.perf_counter()
    frame = MetricFrame(metrics=RATES, y_true=y, y_pred=p, sensitive_features=g, **bootstrap)
    theirs, rates = time.perf_counter() - start, frame.by_group

    scores = flag.evaluate(truth=y, prediction=p, group=g, positive=1).scores
    expected = [
        rates.selection,
        rates.recall,
        rates.recall + 1 - rates.false_positive,
        rates.false_positive / rates.false_negative,
    ]
    np.testing.assert_allclose(scores["value"], np.ravel(expected))
    ours = time_call(lambda: flag.evaluate(truth=y, prediction=p, group=g), repeats=5)
    job = f"{rows:,} rows, 7 {'named' if text else 'numbered'} groups"
    job += f", {resamples} bootstrap resamples" if resamples else ""
    return job, f"{theirs:.1f} s", f"{ours:.3f} s", f"{theirs / ours:,.0f}x"


def from_files(rows, folder):
    paths = {name: Path(folder, f"{name}.csv") for name in ("plain", "users", "labels")}
    with paths["plain"].open("wb") as plain, paths["users"].open("wb") as users:
        for part in range(25):
            table = make_rows(rows // 25, part)
            table.drop("user_id").write_csv(plain, include_header=not part)
            table.write_csv(users, include_header=not part)
    ids = np.arange(160_000)
    pl.DataFrame({"user_id": ids, "g": ids % 7}).write_csv(paths["labels"])
    command = [*FLAG, "evaluate", "--truth", "y", "--prediction", "p", "--group", "g"]
    yield "No user ids", time_process([*command, paths["plain"]])
    yield "Users who recur", time_process([*command, paths["users"]])
    labels = "--labels", paths["labels"]
    yield "The same, with --labels", time_process([*command, paths["users"], *labels])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    scale = 25 if parser.parse_args().quick else 1
    jobs = [
        (10**6 // scale, None, False),
        (10**6 // scale, None, True),
        (10**5 // scale, 100 // scale),
    ]
    print_table(["Job", "Fairlearn", "flag", "Ratio"], (beside_fairlearn(*job) for job in jobs))
    print()
    rows = 25_000_000 // scale
    with tempfile.TemporaryDirectory() as folder:
        print_table([f"CSV of {rows:,} rows", "flag evaluate"], from_files(rows, folder))


if __name__ == "__main__":
    main()

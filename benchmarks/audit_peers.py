"""The job of ``flag audit`` as a user of ranx or pytrec_eval would do it, from the same files.

    python benchmarks/audit_peers.py ranx|pytrec_eval RUN QRELS LABELS OUT

It writes each group's mean of six metrics at 10. It gives no intervals and no tests.
"""

import csv
import json
import sys
from pathlib import Path

import numpy as np

TREC_NAMES = {
    "ndcg@10": "ndcg_cut_10",
    "recall@10": "recall_10",
    "precision@10": "P_10",
    "hit_rate@10": "success_10",
    "mrr@10": "recip_rank",
    "map@10": "map_cut_10",
}


def with_pytrec_eval(run: str, qrels: str) -> tuple[list[str], dict[str, np.ndarray]]:
    import pytrec_eval

    with Path(qrels).open() as judged, Path(run).open() as ranked:
        evaluator = pytrec_eval.RelevanceEvaluator(
            pytrec_eval.parse_qrel(judged), set(TREC_NAMES.values())
        )
        scores = evaluator.evaluate(pytrec_eval.parse_run(ranked))
    columns = {ours: [s[theirs] for s in scores.values()] for ours, theirs in TREC_NAMES.items()}
    return list(scores), {name: np.array(values) for name, values in columns.items()}


def with_ranx(run: str, qrels: str) -> tuple[list[str], dict[str, np.ndarray]]:
    import ranx

    judged, ranked = ranx.Qrels.from_file(qrels, "trec"), ranx.Run.from_file(run, "trec")
    scores = ranx.evaluate(
        judged, ranked, list(TREC_NAMES), return_mean=False, save_results_in_run=False
    )
    return judged.get_query_ids(), scores


if __name__ == "__main__":
    peer, run, qrels, labels, out = sys.argv[1:]
    users, scores = {"ranx": with_ranx, "pytrec_eval": with_pytrec_eval}[peer](run, qrels)
    with Path(labels).open() as file:
        group_of = dict(csv.reader(file))
    groups = np.array([group_of[user] for user in users])
    means = {f"{m} {g}": values[groups == g].mean() for m, values in scores.items() for g in "AB"}
    Path(out).write_text(json.dumps(means))

"""The table in docs/validity.md: real attributes, calibrated. Needs FLAG_TEST_DATA."""

import os
from pathlib import Path

from harness import print_table

import flag
from flag.wording import p_value

CASES = [
    ("MovieLens 1M", "ml-1m", {"column": "gender"}),
    ("MovieLens 100K", "ml-100k", {"column": "gender"}),
    ("MovieLens 1M", "ml-1m", {"column": "age"}),
    ("NBA", "nba", {"column": "age", "undirected": True}),
    ("Pokec", "pokec", {"column": "age", "undirected": True}),
    ("MovieLens 1M", "ml-1m", {"column": "genres"}),
]


def rows():
    for title, folder, options in CASES:
        result = flag.calibrate(Path(os.environ["FLAG_TEST_DATA"], folder), **options)
        attribute = f"{title} {result.column}" + (f" (rest: {result.rest})" if result.rest else "")
        for name, value in result.groups.items():
            alpha = "{:.2f} ({:.2f} to {:.2f})".format(value.alpha, *value.alpha_interval)
            tests = p_value(value.p_value), p_value(value.fit_p_value)
            yield attribute, name, f"{value.members:,}", alpha, f"{value.beta:.3f}", *tests
            attribute = ""


if __name__ == "__main__":
    header = ["Attribute", "Value", "Members", "Alpha (95% interval)", "Beta", "Link p", "Fit p"]
    print_table(header, rows())

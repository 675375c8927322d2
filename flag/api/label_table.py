"""The table of drawn labels: one row a user or item."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from flag.data.profiles import Profiles
from flag.labelling.draws import Codes, draw_exact, draw_independent
from flag.labelling.hashing import digest
from flag.labelling.model import Model

_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Draw:
    """One labelling: its column in the labels file, and the seed that gives it alone."""

    column: str
    seed: int
    sizes: dict[str, int]


class LabelTable:
    """The population in order of id, with a column of labels for each seed."""

    def __init__(
        self, profiles: Profiles, model: Model, column: str, seeds: range, exact: bool
    ) -> None:
        self.profiles, self.model = profiles, model
        self.keys, self.ids = profiles.in_order()
        self.sizes = profiles.sizes[self.keys]
        self.classes = model.histogram.locate(self.sizes)
        digests, draw = digest(self.ids), draw_exact if exact else draw_independent
        self.codes: dict[str, Codes] = {}
        self.draws = []
        for count, seed in enumerate(seeds, 1):
            name = column if count == 1 else f"{column}_{count}"
            codes = self.codes[name] = draw(model, self.classes, digests, seed)
            sizes = np.bincount(codes, minlength=len(model.names)).tolist()
            self.draws.append(Draw(name, seed, dict(zip(model.names, sizes, strict=True))))

    def frames(self) -> Iterator[pl.DataFrame]:
        names, dtype = pl.Series(self.model.names), self.profiles.id_dtype
        step = _CELLS_AT_ONCE // (len(self.codes) + len(names))
        for first in range(0, len(self.ids), step):
            part = slice(first, first + step)
            ids = self.ids[part]
            probabilities = self.model.probabilities[self.classes[part]]
            yield pl.DataFrame(
                {
                    f"{self.profiles.log.side}_id": ids.cast(dtype) if dtype.is_numeric() else ids,
                    "profile_size": self.sizes[part],
                    **{column: names.gather(codes[part]) for column, codes in self.codes.items()},
                    **{f"p_{name}": probabilities[:, k] for k, name in enumerate(names)},
                }
            )

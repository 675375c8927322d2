"""Unbiased controlled rounding: a table made whole at random, with its margins kept."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from flag.labelling.histogram import Floats, Ints

_NOISE = 1e-9


def round_table(table: Floats, coins: Floats) -> Ints:
    """Round each cell up or down, keeping its expectation and the whole row and column sums.

    Fractional cells are the edges of a graph of rows and columns. They join a forest one at a
    time. When one closes a cycle, mass moves round that cycle, in a direction chosen so that no
    expectation changes, until a cell is whole. A forest with whole margins has no fractional
    edge, so at the end none is left. ``coins`` holds one uniform number a cell.
    """
    whole = np.floor(table)
    parts = table - whole
    forest: defaultdict[int, set[int]] = defaultdict(set)  # row r is node r; column c is node ~c
    fractional = np.argwhere((parts > _NOISE) & (parts < 1 - _NOISE)).tolist()
    for (row, column), coin in zip(fractional, coins, strict=False):
        path = _path(forest, row, ~column)
        forest[row].add(~column)
        forest[~column].add(row)
        if not path:
            continue
        cells = [(max(ends), ~min(ends)) for ends in pairwise([*path, path[0]])]
        rising, falling = [parts[c] for c in cells[::2]], [parts[c] for c in cells[1::2]]
        up = min(1 - max(rising), *falling)
        down = min(1 - max(falling), *rising)
        shift = up if coin * (up + down) < down else -down
        for r, c in cells:
            parts[r, c] += shift
            shift = -shift
            if not _NOISE < parts[r, c] < 1 - _NOISE:
                forest[r].remove(~c)
                forest[~c].remove(r)
    rounded: Ints = (whole + np.rint(parts)).astype(np.int64)
    return rounded


def _path(forest: defaultdict[int, set[int]], start: int, goal: int) -> list[int]:
    """The one path between two nodes of a forest; empty if they are in different trees."""
    paths = [[start]]
    while paths:
        path = paths.pop()
        if path[-1] == goal:
            return path
        paths += [[*path, node] for node in forest[path[-1]] if node not in path[-2:]]
    return []

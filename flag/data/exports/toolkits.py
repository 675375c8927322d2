"""What each toolkit reads: its files, its table of groups, and a config that uses them."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal

import polars as pl

from flag.options import COLUMN, Side

_TAKEN = r"(rating|timestamp|label|.*_(id|num|list|length))"


@dataclass(frozen=True)
class Contents:
    """What one export holds."""

    folder: Path
    side: Side
    column: str
    groups: pl.DataFrame
    """The code, group and size of each group."""
    fields: list[str]
    """The columns of the interactions, from user_id, item_id, rating and timestamp."""

    @property
    def field(self) -> str:
        """The label column under a name that every toolkit takes, and that needs no escaping."""
        name = re.sub(r"\W+", "_", self.column).strip("_") or COLUMN
        return f"{name}_group" if re.fullmatch(_TAKEN, name) else name


class Toolkit(ABC):
    title: ClassVar[str]
    interactions: ClassVar[str]
    groups: ClassVar[str]
    config: ClassVar[str]
    ids: ClassVar[Literal["integers", "tokens", "any"]]
    unlabelled: ClassVar[str]
    """What becomes of an id with no label."""
    separator: ClassVar[str] = "\t"
    has_header: ClassVar[bool] = False
    needs_rating: ClassVar[bool] = False
    holds_time: ClassVar[bool] = True
    allows_gaps: ClassVar[bool] = True
    """Whether a code may have no member."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self.side, self.field = contents, contents.side, contents.field

    def header(self, columns: list[str]) -> list[str]:
        return columns

    def code_table(self) -> pl.DataFrame:
        return self.contents.groups

    @abstractmethod
    def group_table(self, members: pl.DataFrame) -> pl.DataFrame:
        """From each id and its code, which is null where it has no label."""

    @abstractmethod
    def config_text(self) -> str: ...


class RecBole(Toolkit):
    title = "RecBole"
    interactions = "labelled/labelled.inter"
    groups = "labelled/labelled.{side}"
    config = "recbole.yaml"
    ids = "tokens"
    unlabelled = "they have the code -1, since RecBole would fill a gap with the mean code"
    has_header = True

    def header(self, columns: list[str]) -> list[str]:
        # The groups are floats, since RecBole renumbers tokens in order of appearance.
        return [f"{name}:{'token' if name.endswith('_id') else 'float'}" for name in columns]

    def group_table(self, members: pl.DataFrame) -> pl.DataFrame:
        codes = pl.col("code").fill_null(-1).alias(self.field)
        return members.select(pl.col("id").alias(f"{self.side}_id"), codes)

    def config_text(self) -> str:
        return f"""\
dataset: labelled
data_path: {json.dumps(str(self.contents.folder.resolve()), ensure_ascii=False)}
encoding: utf-8
USER_ID_FIELD: user_id
ITEM_ID_FIELD: item_id
RATING_FIELD: rating
TIME_FIELD: timestamp
load_col:
  inter: [{", ".join(self.contents.fields)}]
  {self.side}: [{self.side}_id, "{self.field}"]
sst_attr_list: ["{self.field}"]
"""


class LibrecAuto(Toolkit):
    title = "librec-auto"
    interactions = "data/ratings.csv"
    groups = "data/{side}-features.csv"
    config = "conf/config.xml"
    ids = "integers"
    unlabelled = "they have no feature, so LibRec's metrics count them as unprotected"
    separator = ","
    needs_rating = True
    holds_time = False

    def code_table(self) -> pl.DataFrame:
        """Each group is a feature. LibRec parts a line at spaces, and reads it as ASCII."""
        groups = self.contents.groups
        plain = groups["group"].str.contains(r"^[A-Za-z0-9_.+-]+$").all()
        prefix = self.field if self.field != COLUMN and self.field.isascii() else "flag"
        suffix = pl.col("group" if plain else "code")
        return groups.with_columns(feature=pl.format("{}_{}", pl.lit(prefix), suffix))

    def group_table(self, members: pl.DataFrame) -> pl.DataFrame:
        # A feature counts as present whatever its value, so there is no line with a 0.
        members = members.drop_nulls()
        features = self.code_table()["feature"].gather(members["code"])
        return members.select("id", features, value=1)

    def config_text(self) -> str:
        features = self.code_table().filter(pl.col("size") > 0)["feature"].to_list()
        declared = "\n    ".join(
            f'<protected-feature name="fea:{name}" type="{self.side}">{name}</protected-feature>'
            for name in features
        )
        appender = f"net.librec.data.convertor.appender.{self.side.title()}FeatureAppender"
        return f"""\
<?xml version="1.0"?>
<librec-auto>
  <random-seed>1</random-seed>
  <thread-count>1</thread-count>
  <library src="system">default-algorithms.xml</library>
  <data>
    <data-dir>data</data-dir>
    <format>UIR</format>
    <data-file format="text">ratings.csv</data-file>
  </data>
  <features>
    <appender-class>{appender}</appender-class>
    <{self.side}-feature-file>{self.side}-features.csv</{self.side}-feature-file>
    {declared}
  </features>
  <splitter>
    <model count="5">kcv</model>
    <dim>userfixed</dim>
    <save>true</save>
  </splitter>
  <alg ref="alg:bpr"/>
  <metric>
    <ranking>true</ranking>
    <list-size>10</list-size>
    <class>ndcg,{"csp" if self.side == "user" else "psp"}</class>
    <protected-feature ref="fea:{features[:2][-1]}"/>
  </metric>
</librec-auto>
"""


class Elliot(Toolkit):
    title = "Elliot"
    interactions = "dataset.tsv"
    groups = "{side}_clusters.tsv"
    config = "config/elliot.yml"
    ids = "integers"
    unlabelled = "they are in no cluster, so Elliot's group metrics pass over them"
    needs_rating = True
    allows_gaps = False

    def group_table(self, members: pl.DataFrame) -> pl.DataFrame:
        return members.drop_nulls()

    def config_text(self) -> str:
        metrics = "".join(
            f"""
      - metric: {metric}
        clustering_name: "{self.field}"
        clustering_file: ../{self.side}_clusters.tsv"""
            for metric in (["UserMADranking"] if self.side == "user" else ["RSP", "REO"])
        )
        return f"""\
experiment:
  dataset: labelled
  data_config:
    strategy: dataset
    dataset_path: ../dataset.tsv
  splitting:
    test_splitting:
      strategy: random_subsampling
      test_ratio: 0.2
  top_k: 10
  evaluation:
    simple_metrics: [nDCG]
    complex_metrics:{metrics}
  models:
    MostPop:
      meta:
        save_recs: True
"""


class LensKit(Toolkit):
    title = "LensKit"
    interactions = "interactions.parquet"
    groups = "{side}s.parquet"
    config = "load.py"
    ids = "any"
    unlabelled = "their group is null"

    def group_table(self, members: pl.DataFrame) -> pl.DataFrame:
        names = self.contents.groups["group"].gather(members["code"]).alias(self.field)
        return members.select(pl.col("id").alias(f"{self.side}_id"), names)

    def config_text(self) -> str:
        kind = "rating" if "rating" in self.contents.fields else "interaction"
        return f'''\
"""Load this folder as a LensKit data set. Run as a script, save it for the lenskit command."""

from pathlib import Path

import pandas as pd
from lenskit.data import DatasetBuilder

HERE = Path(__file__).parent
COLUMNS = {json.dumps(self.contents.fields)}


def load():
    rows = pd.read_parquet(HERE / "interactions.parquet", columns=COLUMNS)
    groups = pd.read_parquet(HERE / "{self.side}s.parquet").dropna()
    builder = DatasetBuilder("labelled")
    builder.add_interactions(
        "{kind}", rows, entities=["user", "item"], missing="insert", default=True
    )
    builder.add_scalar_attribute("{self.side}", "{self.field}", groups)
    return builder.build()


if __name__ == "__main__":
    load().save(HERE / "lenskit-dataset")
'''


BY_NAME: dict[str, type[Toolkit]] = {
    kind.title.lower(): kind for kind in (RecBole, LibrecAuto, Elliot, LensKit)
}

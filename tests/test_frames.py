"""Data frames and Parquet files, in and out."""

import datetime
import decimal
import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bertgan import BertganError, Experiment, Reading, augment, augment_file, load, read_texts
from bertgan.adapters.files import parquet
from bertgan.adapters.files.frames import Frame
from bertgan.adapters.files.labels import read_labels
from bertgan.adapters.files.tables import table_of
from bertgan.adapters.files.texts import parse

TEXTS = ["b c d e", None, "f g b c"]
#: The rows of two variants of each.
SOURCES = [0, 0, 2, 2]


@pytest.fixture(scope="module")
def toy(toy_bert):
    return load(toy_bert)


@pytest.fixture(scope="module")
def variants(toy):
    first, _, last = toy.augment([text or "" for text in TEXTS], 2, seed=9)
    return first + last


@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_a_pandas_frame_keeps_its_other_columns_and_its_index(toy, variants, kind, caplog):
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, 5, None], "Int64"),
            "review": pd.Series(TEXTS, dtype=kind),
            "label": pd.Categorical(["x", "y", "x"], ["z", "y", "x"], ordered=True),
            7: pd.date_range("2020-01-01", periods=3, freq="1ns", tz="UTC"),
        }
    ).set_axis(["k", "k", "m"])
    before, found = frame.copy(), toy.augment(frame, 2, column="review", seed=9)
    assert (list(found), found["review"].tolist()) == (list(frame), variants)
    assert kind == "category" or found["review"].dtype == frame["review"].dtype
    others = frame.iloc[SOURCES].drop(columns="review")
    pd.testing.assert_frame_equal(found.drop(columns="review"), others)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(toy.augment(frame[:0], column="review"), frame[:0])
    assert "row 1 has 0" in caplog.text


def test_a_polars_frame_does_too(toy_bert, variants):
    pl = pytest.importorskip("polars")
    columns = {"n": [1, 2, None], "Text": TEXTS, "label": list("xyx"), "more": [{"a": [1.5]}] * 3}
    frame = pl.DataFrame(columns, schema_overrides={"n": pl.UInt8, "label": pl.Enum(["y", "x"])})
    found, expected = augment(frame, 2, model=toy_bert), frame[SOURCES]
    assert found.schema == frame.schema
    assert found.equals(expected.with_columns(Text=pl.Series(variants)))
    with pytest.raises(BertganError, match=r"LazyFrame.*collect"):
        augment(frame.lazy(), model=toy_bert)


def test_one_call_gives_a_list_for_each_text(toy_bert, variants):
    assert augment(TEXTS[0], 2, model=toy_bert) == [variants[:2]]
    assert augment(pd.Series(TEXTS[:1]), 2, model=toy_bert) == [variants[:2]]


@pytest.mark.parametrize(
    ("texts", "column", "message"),
    [
        (pd.DataFrame({"a": ["b"], "c": [1]}), None, "but 'a', 'c'.*the argument column"),
        (pd.DataFrame([["b", 1]]), 1, "row 0, has 1 in place of a text"),
        (pd.DataFrame([["b", "c"]], columns=["text"] * 2), None, "two columns"),
        (pd.DataFrame({"text": ["b c d"], "tags": [np.arange(3)]}), None, "entry for each word"),
        (["b c d"], "text", "Leave out column"),
    ],
)
def test_what_cannot_be_augmented_is_refused(toy, texts, column, message):
    with pytest.raises(BertganError, match=message):
        toy.augment(texts, column=column)


@pytest.fixture
def file(tmp_path):
    columns = {
        "price": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
        "text": pa.array(TEXTS, pa.large_string()),
        "label": pa.array(["x", "y", None]).dictionary_encode(),
        "when": pa.array([1, 2, 3], pa.timestamp("ns")),
        "day": [datetime.date(2020, 1, 1)] * 3,
        "note": pa.array(["=1+1"] * 3, pa.string_view()),
    }
    pq.write_table(pa.table(columns, metadata={"from": "a shop"}), tmp_path / "a.parquet")
    return tmp_path / "a.parquet"


def test_parquet_comes_out_with_its_schema(bertgan, toy_bert, variants, file, monkeypatch):
    monkeypatch.setattr(parquet, "_ROWS_IN_A_GROUP", 3)
    out = file.with_stem("b")
    done = bertgan("augment", file, "-n", 2, "--model", toy_bert, "--out", out)
    source, found = pq.read_table(file), pq.read_table(out)
    assert found.schema.equals(source.schema, check_metadata=True)
    rows = zip(SOURCES, variants, strict=True)
    assert found.to_pylist() == [source.to_pylist()[row] | {"text": text} for row, text in rows]
    assert "3 rows read, 2 kept; dropped: 1 empty" in done.err
    assert "row 2 has 0" in done.err
    done = bertgan("augment", file, "--model", toy_bert, "--out", file.with_suffix(".csv"))
    assert "End its name with .parquet" in done.err


def test_parquet_is_read_as_any_table_is(file, monkeypatch):
    assert read_texts(file) == ["b c d e", "f g b c"]
    assert read_texts(file, column="LABEL") == ["x", "y"]
    assert Experiment(data={"format": "parquet"}).config.data.format == "parquet"
    contents, _ = parse(file, Reading())
    labels = [dict(contents.others(row.source))["label"] for row in contents.rows]
    assert labels == ["x", "y", None]
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(file.read_bytes())))
    assert read_texts("-", format="parquet") == ["b c d e", "f g b c"]


def test_a_parquet_file_that_cannot_be_read_is_refused(file, monkeypatch):
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(BertganError, match="as one Parquet file"):
        read_texts(file)
    with pytest.raises(BertganError, match="No such file"):
        read_texts(file.with_stem("gone"))
    monkeypatch.delattr("bertgan.adapters.files.parquet")
    monkeypatch.delitem(sys.modules, parquet.__name__)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(BertganError, match=r"pip install .*\[parquet\]"):
        read_texts(file)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([101, 102, 103], name="id"),
        pd.RangeIndex(101, 104, name="id"),
        pd.RangeIndex(3, name="id"),
        pd.RangeIndex(9, 0, -3),
        pd.RangeIndex(1, 4, name="review"),
        pd.MultiIndex.from_arrays([range(3), range(4, 7)], names=["shop", None]),
        pd.MultiIndex.from_arrays([list("xxy"), range(3)], names=["shop", "id"]),
    ],
)
def test_each_variant_has_its_sources_place_in_a_pandas_index(toy, toy_bert, index, tmp_path):
    frame = pd.DataFrame({"review": TEXTS}, index=index)
    frame.to_parquet(tmp_path / "a.parquet")
    augment_file(tmp_path / "a.parquet", tmp_path / "b.parquet", 2, model=toy_bert)
    in_memory = toy.augment(pa.Table.from_pandas(frame), 2).to_pandas()
    for found in pd.read_parquet(tmp_path / "b.parquet"), in_memory:
        assert (list(found), found.index.names) == (["review"], index.names)
        assert found.index.tolist() == index[SOURCES].tolist()


def test_pandas_default_index_gets_no_column(toy_bert, tmp_path):
    pd.DataFrame({"text": TEXTS}).to_parquet(tmp_path / "a.parquet")
    augment_file(tmp_path / "a.parquet", tmp_path / "b.parquet", 2, model=toy_bert)
    assert pq.read_table(tmp_path / "b.parquet").column_names == ["text"]


def test_int96_timestamps_and_far_dates_are_unchanged(toy_bert, tmp_path):
    far = datetime.datetime(9999, 12, 31)
    columns = {
        "text": ["b c d e"],
        "until": [far],
        "nested": [[datetime.datetime(1, 1, 1), far]],
        "exact": pa.array([-1], pa.timestamp("ns")),
        "days": pa.array([[5_000_000]], pa.list_(pa.date32())),
    }
    source, file, out = pa.table(columns), tmp_path / "a.parquet", tmp_path / "b.parquet"
    pq.write_table(source, file, use_deprecated_int96_timestamps=True, store_schema=False)
    augment_file(file, out, model=toy_bert)
    assert pq.ParquetFile(out).schema.equals(pq.ParquetFile(file).schema)
    for unit, names in ("us", ["until", "nested", "days"]), ("ns", ["exact"]):
        found = pq.read_table(out, coerce_int96_timestamp_unit=unit)
        assert found.select(names).equals(source.select(names))


def test_an_arrow_table_of_string_views_keeps_its_types(toy, variants):
    columns = {"text": TEXTS, "note": list("xyz")}
    table = pa.table({name: pa.array(each, pa.string_view()) for name, each in columns.items()})
    found = toy.augment(table, 2, seed=9)
    assert (found.schema, found.to_pydict()) == (
        table.schema,
        {"text": variants, "note": [*"xxzz"]},
    )
    assert toy.augment(table[:0]).equals(table[:0])


def test_nan_is_no_label_and_an_index_is_not_the_column_of_labels():
    pl = pytest.importorskip("polars")
    columns = {"text": ["a", "b", "c"], "kind": [1.0, float("nan"), 2.0]}
    indexed = pa.Table.from_pandas(pd.DataFrame(columns, index=[4, 9, 5]))
    for native in pl.DataFrame(columns), pa.table(columns), indexed:
        table = table_of(Frame(native, "it", Reading()).contents(first=0), "it")
        assert read_labels(table, "it", "") == ["1", "", "2"]

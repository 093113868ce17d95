"""Other tools read what loopcast writes, and loopcast reads what pyarrow saves again."""

import duckdb
import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
from asf.scenario import read_aslib_scenario


def test_pyarrow_opens_the_folder_as_one_table(pipeline):
    out, printed = pipeline
    table = pq.read_table(out / "dataset")
    column = {name: table[name].to_numpy() for name in table.column_names}
    assert table.num_rows == printed["rows"] == 6000 * 34
    assert len(set(zip(column["scenario"], column["technique"], strict=True))) == table.num_rows
    assert column["chunks"].sum() == printed["chunks"]
    assert (column["group_id"] == column["scenario"] // 2).all()
    assert (column["tau"] == column["t_par"] / column["t_ideal"]).all()
    assert (column["t_par"] >= column["t_bound"] * (1 - 1e-12)).all()
    self_scheduling = column["technique"] == "SS"
    assert (column["chunks"] == column["tasks"])[self_scheduling].all()


def test_duckdb_opens_it_and_needs_no_quotes(pipeline):
    out, printed = pipeline
    table = duckdb.read_parquet(str(out / "dataset/*.parquet"))
    assert table.aggregate("count(*), sum(chunks)").fetchall() == [(6000 * 34, printed["chunks"])]
    keywords = duckdb.sql("SELECT keyword_name, keyword_category FROM duckdb_keywords()")
    reserved = {name for name, category in keywords.fetchall() if category != "unreserved"}
    assert "order" in reserved and not reserved & set(table.columns)


def test_csv_holds_the_same_bits(loopcast, tmp_path):
    loopcast("sweep", "quick", "--scenarios", 30, "--out", tmp_path / "data")
    loopcast("export", "csv", tmp_path / "data", "--out", tmp_path / "rows.csv")
    table = pq.read_table(tmp_path / "data")
    options = pyarrow.csv.ConvertOptions(column_types=table.schema)
    found = pyarrow.csv.read_csv(tmp_path / "rows.csv", convert_options=options)
    assert found.to_pydict() == table.to_pydict()


def test_asf_loads_the_aslib_export(loopcast, tmp_path):
    loopcast("sweep", "quick", "--scenarios", 60, "--out", tmp_path / "data")
    loopcast("export", "aslib", tmp_path / "data", "--out", tmp_path / "aslib")
    features, performance, *_ = read_aslib_scenario(str(tmp_path / "aslib"))
    assert performance.shape == (60, 34) and len(features) == 60
    for row in pq.read_table(tmp_path / "data").to_pylist():
        instance, name = f"scenario_{row['scenario']}", row["technique"].replace(",/", "_div")
        assert np.isclose(performance.loc[instance, name], row["tau"])
        assert np.isclose(features.loc[instance, "log_workers"], np.log(row["workers"]))


def test_a_table_saved_again_in_another_order_scores_the_same(loopcast, pipeline, tmp_path):
    out, printed = pipeline
    table = pq.read_table(out / "dataset").sort_by("tau")
    pq.write_table(table.select(table.column_names[::-1]), tmp_path / "mine.parquet")
    scores = loopcast("evaluate", tmp_path, "--model", out / "model")
    assert np.isclose(scores["regret"], printed["regret"], rtol=1e-12)


def test_a_table_with_more_and_fewer_columns_scores_the_same(loopcast, pipeline, tmp_path):
    out, printed = pipeline
    table = pq.read_table(out / "dataset").drop_columns(["t_par", "chunks", "cost", "bandwidth"])
    table = table.add_column(0, "mine", pyarrow.array(np.arange(table.num_rows, dtype=np.int32)))
    table = table.append_column("nested", pyarrow.array([[1.0]] * table.num_rows))
    pq.write_table(table, tmp_path / "mine.parquet")
    scores = loopcast("evaluate", tmp_path, "--model", out / "model")
    assert np.isclose(scores["regret"], printed["regret"], rtol=1e-12)
    loopcast("export", "csv", tmp_path, "--column", "mine", "--out", tmp_path / "mine.csv")
    assert pyarrow.csv.read_csv(tmp_path / "mine.csv")["mine"].to_pylist() == [*range(len(table))]

import pytest

from gfnn_fast import read_graph
from gfnn_fast.datasets import ids, table_files


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_a_file_cut_into_pieces_reads_as_a_whole(tmp_path, monkeypatch, ending, piece):
    monkeypatch.setattr(table_files, "_PIECE_BYTES", piece)
    monkeypatch.setattr(table_files, "_PIECE_BYTES_PER_COLUMN", 0)
    rows = ["source,target", "0,1", "", "# a remark", ",", "1, 2", "2,3", "", ""]
    (tmp_path / "edges.csv").write_bytes(ending.join(rows).encode())
    assert read_graph(tmp_path / "edges.csv").degrees.tolist() == [1, 2, 2, 1]


def test_ids_may_outgrow_32_bits_late_in_one_column(tmp_path, monkeypatch):
    monkeypatch.setattr(ids, "_CELLS_PER_SLICE", 2)
    (tmp_path / "edges.csv").write_text(f"source,target\n1,2\n2,3\n3,{2**31}\n2,{-(2**40)}\n")
    graph = read_graph(tmp_path / "edges.csv")
    assert graph.node_ids.tolist() == [-(2**40), 1, 2, 3, 2**31]
    assert graph.degrees.tolist() == [1, 1, 3, 2, 1]

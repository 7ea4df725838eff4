import io

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from similarities import ProximityMatrix, read_labels, read_matrix, write_matrix
from similarities.io import write_table

AWKWARD = [
    "007",
    "7",
    "NA",
    "=SUM(A1)",
    "'=x",
    "<b>",
    "-1",
    "@u",
    'q"t',
    "x,y",
    "p;q",
    "é 伏",
    "#1",
]
FORMATS = ["csv", "tsv", "xlsx", "pairs", "phylip", "libsvm", "npy", "npz", "mat"]


@pytest.mark.parametrize("format", FORMATS)
@given(
    ids=st.lists(st.sampled_from(AWKWARD), min_size=3, max_size=6, unique=True),
    seed=st.integers(0, 999),
    square=st.booleans(),
)
def test_what_is_written_reads_back(tmp_path_factory, format, ids, seed, square):
    rows = ids if square or format == "phylip" else ["new"]
    values = np.random.default_rng(seed).normal(size=(len(rows), len(ids))) * 10.0 ** (seed % 9)
    if format != "libsvm":
        values[0, 1] = np.nan
    labels = None if format in ("pairs", "phylip", "npy", "libsvm") else ids[::-1][: len(rows)]
    labels = labels and ["=" + label for label in labels]
    path = tmp_path_factory.getbasetemp() / f"round.{format}"
    write_matrix(ProximityMatrix(values, rows, ids), path, labels=labels)
    back = read_matrix(path)
    np.testing.assert_array_equal(back.values, values)
    if format not in ("npy", "libsvm"):
        assert (back.row_ids, back.column_ids) == (tuple(rows), tuple(ids))
    if labels:
        assert read_labels(path).to_dict() == dict(zip(rows, labels, strict=True))


@pytest.mark.parametrize("format", ["pairs", "npy", "npz", "mat"])
def test_stacks_read_back(tmp_path, format):
    values = np.random.default_rng(0).random((4, 4, 3))
    write_matrix(values, tmp_path / f"m.{format}")
    np.testing.assert_array_equal(read_matrix(tmp_path / f"m.{format}").values, values)


@pytest.mark.filterwarnings("ignore::similarities.errors.InputWarning")
@pytest.mark.parametrize("format", FORMATS)
@given(place=st.floats(0, 0.999), byte=st.integers(0, 255), cut=st.booleans())
def test_damage_is_read_or_refused_by_name(tmp_path_factory, format, place, byte, cut):
    path = tmp_path_factory.getbasetemp() / f"damaged.{format}"
    write_matrix(ProximityMatrix(np.eye(3), "xyz", "xyz"), path)
    data = bytearray(path.read_bytes())
    at = int(place * len(data))
    data[at] = byte
    path.write_bytes(data[:at] if cut else data)
    try:
        assert read_matrix(path).values.size
    except ValueError as error:
        assert str(error).startswith(str(path))


def test_text_is_never_a_formula(tmp_path):
    write_table(stream := io.StringIO(), ["id", "label", "p"], [["=A1", "-1", -0.5]])
    assert stream.getvalue() == "id,label,p\n'=A1,-1,-0.5\n"
    write_matrix(ProximityMatrix([[1.0]], ["=A1"], ["007"]), tmp_path / "m.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "m.xlsx").active
    assert [(sheet[c].value, sheet[c].data_type) for c in ("A2", "B1")] == [
        ("=A1", "s"),
        ("007", "s"),
    ]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "m.svm").write_text("old")
    with pytest.raises(ValueError, match="missing"):
        write_matrix([[np.nan]], path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_mat_file_with_a_damaged_type_code_is_refused(tmp_path):
    write_matrix(np.eye(3), path := tmp_path / "m.mat")
    data = bytearray(path.read_bytes())
    data[184] = 200
    path.write_bytes(data)
    with pytest.raises(ValueError, match="type code 200"):
        read_matrix(path)

import gzip

import numpy as np
import pytest
from scipy import sparse

from benchmark_binarsity.data import read_multilabel
from benchmark_binarsity.data.multilabel_sets import load_multilabel

HEADER = """% a comment
@relation test
@attribute x numeric
@attribute z numeric
@attribute a {0,1}
@attribute b {0,1}
@data
"""
SPARSE = HEADER + "{0 2.5,2 1}\n{1 4,3 1}\n{}\n"
DENSE = HEADER + "2.5,0,1,0\n0,4,0,1\n\n0,0,0,0\n"
XML = """<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="b"/><label name="a"/></labels>"""
EXPECTED = [[2.5, 0], [0, 4], [0, 0]], [[1, 0], [0, 1], [0, 0]]


def read(tmp_path, content, name="set.arff", labels=None):
    raw = content.encode()
    (tmp_path / name).write_bytes(gzip.compress(raw) if name.endswith(".gz") else raw)
    X, Y, names = read_multilabel(tmp_path / name, labels)
    return (X.toarray() if sparse.issparse(X) else X).tolist(), Y.toarray().tolist(), names


@pytest.mark.parametrize(
    "content",
    [
        SPARSE,
        DENSE,
        "\ufeff" + DENSE.replace("\n", "\r\n").replace("@attribute ", "@ATTRIBUTE\t"),
        DENSE.replace("{0,1}", "{1,0}"),
        DENSE.replace("a {0,1}", "a numeric"),
    ],
)
@pytest.mark.parametrize("name", ["set.arff", "SET.ARFF.gz"])
def test_dense_and_sparse_arff(content, name, tmp_path):
    assert read(tmp_path, content, name, 2) == (*EXPECTED, ["a", "b"])


def test_an_omitted_entry_is_the_first_value_declared(tmp_path):
    content = HEADER.replace("b {0,1}", "b {1,0}") + "{3 0}\n{}\n"
    assert read(tmp_path, content, labels=2)[1] == [[0, 0], [0, 1]]


def test_mulan_xml_in_another_order(tmp_path):
    (tmp_path / "set.xml").write_text(XML)
    assert read(tmp_path, DENSE, "set-train.arff") == (*EXPECTED, ["a", "b"])
    assert read(tmp_path, DENSE, "other.arff", tmp_path / "set.xml") == (*EXPECTED, ["a", "b"])


def test_an_xml_file_must_leave_a_feature(tmp_path):
    (tmp_path / "set.xml").write_text(XML.replace("</l", '<label name="x"/><label name="z"/></l'))
    with pytest.raises(ValueError, match="no feature"):
        read(tmp_path, DENSE)


def test_nominal_values_that_spell_one_number_stay_apart(tmp_path):
    content = "@relation r\n@attribute c {01,1}\n@attribute a {0,1}\n@data\n01,1\n1,0\n"
    assert read(tmp_path, content, labels=1)[0] == [[1, 0], [0, 1]]


@pytest.mark.parametrize("name", ["a.arff.gz", "a.txt.gz"])
@pytest.mark.parametrize("damage", [lambda b: b[:-12], lambda b: b[4:], lambda b: b[:10] + b[::-1]])
def test_damaged_gzip(name, damage, tmp_path):
    (tmp_path / name).write_bytes(damage(gzip.compress(DENSE.encode())))
    with pytest.raises(ValueError, match=f"{name} is cut short, damaged"):
        read_multilabel(tmp_path / name, 2)


def test_meka_header(tmp_path):
    assert read(tmp_path, DENSE.replace("test", "'test: -C -2'")) == (*EXPECTED, ["a", "b"])
    first = "@relation 'r: -C 1'\n@attribute a {0,1}\n@attribute c {p,q,r}\n@data\n1,q\n"
    assert read(tmp_path, first) == ([[0, 1, 0]], [[1]], ["a"])


@pytest.mark.parametrize("ending", ["\n", " \n", "0:0\n\n"])
def test_extreme_classification_text(ending, tmp_path):
    assert read(tmp_path, "3 2 2\n0 0:2.5\n1 1:4\n" + ending, "set.txt") == (*EXPECTED, ["0", "1"])


@pytest.mark.parametrize(
    ("content", "name", "labels", "cause"),
    [
        (DENSE + "1,2,0\n", "a.arff", 2, "line 12"),
        (DENSE + "1,two,0,0\n", "a.arff", 2, "line 12"),
        (DENSE + "1,2,0,5%\n", "a.arff", 2, "line 12"),
        (SPARSE + "{9 1}\n", "a.arff", 2, "line 11"),
        (DENSE.replace("z numeric", "z"), "a.arff", 2, "line 4"),
        (DENSE + "1,2,?,0\n", "a.arff", 2, "line 12: label 'a' is missing"),
        ("", "a.arff", 2, "is empty"),
        (HEADER, "a.arff", 2, "no data rows"),
        (DENSE, "a.arff", None, "labels="),
        (
            DENSE.replace("test", "'r: -C 2-weka.filters.attribute.Remove-R1'"),
            "a.arff",
            None,
            "reliably",
        ),
        (DENSE, "a.arff", 4, "4 attributes"),
        ("2 2 2\n0 0:1\n0,2 0:1\n", "a.txt", None, "line 3.*outside"),
        ("2 2 2\n0 0:1\n1 0:x\n", "a.txt", None, "line 3"),
        ("3 2 2\n0 0:1\n", "a.txt", None, "announces 3 rows"),
        ("", "a.txt", None, "line 1"),
    ],
)
def test_malformed_files_name_their_line(content, name, labels, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content, name, labels)


@pytest.mark.parametrize(
    ("name", "shape", "cardinality"),
    [
        ("emotions", (593, 72, 6), 1.868),
        ("scene", (2407, 294, 6), 1.074),
        ("yeast", (2417, 103, 14), 4.237),
        ("cal500", (502, 68, 174), 26.044),
        ("enron", (1702, 1001, 53), 3.378),
        ("medical", (978, 1449, 45), 1.245),
        ("genbase", (662, 1185, 27), 1.252),
        ("bibtex", (7395, 1836, 159), 2.402),
        ("corel5k", (5000, 499, 374), 3.522),
        ("delicious", (16105, 500, 983), 19.020),
    ],
)
def test_the_ten_sets_have_their_published_sizes(name, shape, cardinality, real_data):
    data = load_multilabel(name)
    assert (*data.X.shape, data.y.shape[1]) == shape
    assert np.mean(data.y.sum(axis=1)) == pytest.approx(cardinality, abs=1e-3)

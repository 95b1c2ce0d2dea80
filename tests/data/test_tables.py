import gzip

import numpy as np
import pandas as pd
import pytest

from benchmark_binarsity.data import read_table, tables
from benchmark_binarsity.data.user_file import UserFile

CLEAN = """town,income,rate,joined,member
Orléans,1250.5,0.125,2024-01-15,true
"Ay, Est",,-1.75,2023-12-25,false
Orléans,23000,2.5,2024-03-04,true
"""
EXPECTED = pd.DataFrame(
    {
        "town": ["Orléans", "Ay, Est", "Orléans"],
        "income": [1250.5, np.nan, 23000],
        "rate": [0.125, -1.75, 2.5],
        "joined": pd.to_datetime(["2024-01-15", "2023-12-25", "2024-03-04"]),
        "member": pd.array([True, False, True]),
    }
)
HEADER, BODY = CLEAN.split("\n", 1)
SAME = {
    "clean": CLEAN,
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": EXPECTED.to_csv(sep="\t", index=False).encode("utf-16"),
    "bars": EXPECTED.to_csv(sep="|", index=False),
    "continental": EXPECTED.to_csv(
        sep=";", decimal=",", date_format="%d.%m.%Y", index=False
    ).replace("23000,0", "23.000"),
    "american dates": EXPECTED.to_csv(date_format="%m/%d/%Y", index=False),
    "named months": EXPECTED.to_csv(date_format="%d %b %Y", index=False),
    "title": "Customers, spring 2024\n\n" + CLEAN,
    "padded title": "Customers,,,,\n,,,,\n" + CLEAN,
    "units": f"{HEADER}\n,(EUR),(%),,\n{BODY}",
    "no units": f"{HEADER}\n,-,-,,\n{BODY}",
    "a rule": f"{HEADER}\n---,---,---,---,---\n{BODY}",
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "footer": CLEAN + "Total,24250.5,0.875,,\nSource: the ledger\n",
    "repeated header": CLEAN + HEADER,
    "trailing separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "spaces": CLEAN.replace(",0.125,", ", 0.125 ,").replace("town,", " town , "),
    "money": CLEAN.replace("1250.5", '"$1,250.50"')
    .replace("-1.75", "(1.75)")
    .replace(",,", ",N/A,"),
    "letter case": CLEAN.replace("true", "TRUE").replace("Orléans,23", "ORLÉANS,23"),
}


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, **options)


@pytest.mark.parametrize("variant", SAME)
def test_text_as_people_save_it(variant, tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, SAME[variant]), EXPECTED)


def test_other_formats(tmp_path):
    (tmp_path := tmp_path / "year=2024").mkdir()
    EXPECTED.to_excel(tmp_path / "A.XLSX", index=False, startrow=2, startcol=1, engine="openpyxl")
    EXPECTED.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in ("A.XLSX", "a.parquet", "a.csv.gz"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), EXPECTED)
    arff = "@RELATION r\n@ATTRIBUTE\tx\tREAL\n@attribute c {b,a}\n@DATA\n1.5,a\n?,?\n"
    assert read(tmp_path, arff, "a.arff").to_csv(index=False).split() == ["x,c", "1.5,a", ","]


def test_codes_keep_their_zeros_and_headerless_files_their_first_row(tmp_path):
    assert read(tmp_path, "zip,y\n01234,1\n75001,0\n")["zip"].tolist() == ["01234", "75001"]
    assert read(tmp_path, "1,a\n2,b\n3,a\n")["column_1"].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("content", "cause", "option", "value"),
    [
        ("a;b\n1.234;x\n", "line 2, column 'a'.*decimal", {"decimal": ","}, 1234),
        ('a,b\n"1,234",x\n', "line 2, column 'a'.*decimal", {"decimal": "."}, 1234),
        (
            "a,b\n01/02/2024,x\n",
            "line 2.*day-first",
            {"day_first": True},
            pd.Timestamp("2024-02-01"),
        ),
        ("a,b\n1,x\n2,x\n3+,x\n", r"line 4, column 'a': '3\+'", {"categorical": ["a"]}, "1"),
    ],
)
def test_what_is_ambiguous_is_asked(content, cause, option, value, tmp_path):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content)
    assert read(tmp_path, content, **option)["a"][0] == value


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ("", "t.csv", "t.csv: the file is empty"),
        ("\n \n", "t.csv", "empty"),
        ("a,b\n", "t.csv", "no data rows"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "t.csv", "line 3 has 2 cells"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "t.csv", "line 3 has 3 cells"),
        ('a,b\n1,2\n3,"x\n4,5\n', "t.csv", "line 3.*quote"),
        ("a,a\n1,2\n", "t.csv", "several columns named 'a'"),
        ("a,b\n5%,1\n0.07,2\n", "t.csv", "line 3.*% sign"),
        ("a,b\n13/01/2024,1\n01/13/2024,2\n", "t.csv", "line 3.*order"),
        ("a,b\n2024-02-30,1\n2024-02-01,2\n", "t.csv", "line 2.*not a date"),
        ("text", "t.xlsx", "t.xlsx"),
        ("text", "t.parquet", "t.parquet"),
        ("text", "t.csv.gz", "damaged"),
    ],
)
def test_bad_files_name_their_cause(content, name, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, content, name)


def test_several_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="new", index=False)
        EXPECTED.head(2).to_excel(book, sheet_name="old", index=False)
    with pytest.raises(ValueError, match=r"sheets \['new', 'old'\]"):
        read_table(path)
    assert len(read_table(path, sheet="old")) == 2


def test_size_limits(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(ValueError, match=r"huge\.csv.*limit of 2,147,483,648 bytes"):
        read_table(path)
    with pytest.raises(ValueError, match="limit of 20,000 columns"):
        read(tmp_path, ("a," * 20_000 + "a\n") * 2)


@pytest.fixture
def path(tmp_path, rng):
    columns = {"Class": rng.choice(["a", "b", "c"], 200), "flag": rng.choice(["Yes", "No"], 200)}
    columns |= {"size": rng.normal(size=200), "claims": rng.poisson(1, 200), "one": 1}
    columns |= {"years": rng.uniform(0.1, 1, 200), "bit": rng.integers(0, 2, 200)}
    columns |= {"client": np.arange(200) // 5, "day": rng.permutation(200)}
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
    return str(tmp_path / "t.csv")


@pytest.mark.parametrize(
    ("options", "kind", "n_features"),
    [
        ({"target": "class"}, "multiclass", 8),
        ({"target": "bit", "drop": ["one", "day"]}, "binary", 6),
        ({"target": "size"}, "regression", 8),
        ({"target": "claims", "exposure": "years"}, "count", 7),
        ({"target": ["flag", "bit"]}, "multilabel", 7),
    ],
)
def test_the_task_follows_the_target(path, options, kind, n_features):
    data = UserFile(path, **options).load()
    assert (data.kind, data.X.shape) == (kind, (200, n_features))


def test_splits_keep_groups_and_time_order(path):
    for repetition in range(3):
        for option in ({"groups": "client"}, {"time": "day"}):
            train, test = UserFile(path, "bit", **option).load().split(repetition)
            inner = [(train.take(a), train.take(b)) for a, b in train.folds(3, repetition)]
            for before, after in [(train, test), *inner]:
                if "time" in option:
                    assert before.X["day"].max() < after.X["day"].min()
                else:
                    assert not set(before.groups) & set(after.groups)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "nope"}, "no column 'nope'.*Class, flag, size"),
        ({"target": "one"}, "'one' is constant"),
        ({"target": "size", "kind": "count"}, "count values"),
        ({"target": "size", "kind": "classification"}, "200 classes"),
        ({"target": ["flag", "size"]}, "'size' must be 0/1"),
        ({"target": "claims", "exposure": "size"}, "positive"),
        ({"target": "bit", "time": "Class"}, "dates or numbers"),
    ],
)
def test_bad_roles_are_named(path, options, cause):
    with pytest.raises(ValueError, match=cause):
        UserFile(path, **options).load()

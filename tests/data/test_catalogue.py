import gzip
import hashlib
import io
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
import xlwt

from benchmark_binarsity.data import catalogue
from benchmark_binarsity.data.dataset import Unavailable


def zipped(member, text):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("readme.txt", "not the table")
        archive.writestr(member, text)
    return buffer.getvalue()


def tarred(member, text):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        entry = tarfile.TarInfo(member)
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def default_workbook():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    names = ["ID", "LIMIT_BAL", "SEX", "EDUCATION", "MARRIAGE", "default payment next month"]
    for row, cells in enumerate(
        [["", "X1", "X2", "X3", "X4", "Y"], names, [1, 9, 1, 2, 1, 1], [2, 8, 2, 1, 2, 0]]
    ):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def events(n_features, header=""):
    rows = [",".join(f"{v:.18e}" for v in [label] + [0.5] * n_features) for label in (1, 0)]
    return gzip.compress((header + "\n".join(rows) + "\n").encode())


ADULT = "30, ?, 1, HS, 9, Single, ?, Own, White, Male, 0, 0, 40, Peru, {}\n"
BIKE = "instant,dteday,hr,temp,casual,registered,cnt\r\n"
BIKE += "1,2011-01-01,0,0.2,0,1,1\r\n2,2011-01-01,1,0.3,0,0,0\r\n"
CLAIMS = """@relation freMTPL2freq
@attribute IDpol numeric
@attribute ClaimNb numeric
@attribute Exposure numeric
@attribute Area {'A','B'}
@attribute VehGas string
@data
1,1,0.1,'B','Regular'
3,0,0.7,'A','Diesel'
"""
# Made-up rows in each source's format: the content, and the number of features. Targets are 1, 0.
SOURCES = {
    "ionosphere": (("0.5," * 34 + "g\n" + "0.1," * 34 + "b\n"), 34),
    "churn": (
        "State,Area Code,Phone,Int'l Plan,Churn?\r\n"
        "KS,415,1-2,no,True.\r\nOH,408,3-4,yes,False.\r\n",
        3,
    ),
    "default": (default_workbook(), 4),
    "adult": (ADULT.format(">50K") + ADULT.format("<=50K") + "\n", 14),
    "bank": (zipped("bank-full.csv", '"age";"job";"y"\n30;"chef";"yes"\n40;"cook";"no"\n'), 2),
    "covertype": (gzip.compress(("1," * 54 + "2\n" + "0," * 54 + "5\n").encode()), 54),
    "susy": (events(18), 18),
    "hepmass": (events(27, "# label," + ",".join(f"f{k}" for k in range(27)) + "\n"), 27),
    "higgs": (events(28), 28),
    "california": (
        tarred("CaliforniaHousing/cal_housing.data", "2.5," * 8 + "1\n" + "3.5," * 8 + "0\n"),
        8,
    ),
    "bike": (zipped("hour.csv", BIKE), 2),
    "fremtpl2": (CLAIMS, 2),
}


@pytest.fixture
def serve(mirror, monkeypatch, tmp_path):
    monkeypatch.delenv("BINARSITY_DATA", raising=False)
    monkeypatch.setenv("BINARSITY_CACHE", str(tmp_path))
    mirror.requests.clear()

    def put(name, keep_checksum=False):
        entry, content = catalogue.CATALOGUE[name], SOURCES[name][0]
        content, file = content if isinstance(content, bytes) else content.encode(), entry.files[0]
        (mirror.folder / Path(file.name).name).write_bytes(content)
        if file.checksum and not keep_checksum:
            file = replace(file, checksum=hashlib.sha256(content).hexdigest())
        monkeypatch.setitem(catalogue.CATALOGUE, name, replace(entry, files=(file,)))

    yield put
    mirror.cut_after = -1
    for path in mirror.folder.iterdir():
        path.unlink()


@pytest.mark.parametrize(
    "name", [name for name, entry in catalogue.CATALOGUE.items() if entry.files[0].url]
)
def test_each_source_is_downloaded_once_and_read(name, serve, mirror):
    serve(name)
    for _ in range(2):
        data = catalogue.load_tabular(name)
        assert (data.y.tolist(), data.X.shape[1], data.note) == ([1, 0], SOURCES[name][1], "")
    assert len(mirror.requests) == 1


@pytest.mark.parametrize("fault", ["absent", "checksum", "cut short"])
def test_a_failed_download_leaves_nothing(fault, serve, mirror, tmp_path):
    name = "higgs" if fault == "checksum" else "hepmass"
    if fault != "absent":
        serve(name, keep_checksum=True)
    mirror.cut_after = 20 if fault == "cut short" else -1
    with pytest.raises(Unavailable, match=r"BINARSITY_DATA.*download from http://127\.0\.0\.1"):
        catalogue.load_tabular(name)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", ["churn", "hepmass", "bike"])
def test_a_page_in_place_of_the_file_is_not_kept(name, serve, mirror, tmp_path):
    serve(name)
    (served,) = mirror.folder.iterdir()
    content = served.read_bytes()
    served.write_text("<!doctype html>\n<html><body>Please sign in</body></html>\n")
    with pytest.raises(Unavailable, match="download"):
        catalogue.load_tabular(name)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    served.write_bytes(content)
    assert len(catalogue.load_tabular(name)) == 2


def test_bundled_sets_download_nothing(serve, mirror):
    assert [len(catalogue.load_tabular(name)) for name in catalogue.BUNDLED] == [
        5300,
        569,
        442,
        49_097,
    ]
    assert not mirror.requests


def test_a_row_limit_is_labelled_and_stratified():
    data = catalogue.load_tabular("shuttle", max_rows=1000)
    assert (len(data), data.note) == (1000, "sample: limited to 1,000 rows")
    assert data.y.mean() == pytest.approx(catalogue.load_tabular("shuttle").y.mean(), abs=0.003)


@pytest.mark.parametrize(
    ("name", "shape", "positives", "is_sample"),
    [
        ("ionosphere", (351, 32), 225, False),
        ("churn", (3333, 14), 483, False),
        ("default", (30_000, 14), 6636, False),
        ("adult", (32_561, 5), 7841, False),
        ("bank", (45_211, 7), 5289, False),
        ("covertype", (92_962, 10), 45_328, True),
        ("higgs", (10_984, 24), 5821, True),
        ("susy", (10_000, 8), 4628, True),
    ],
)
def test_local_files(name, shape, positives, is_sample, real_data):
    data = catalogue.load_tabular(name, "continuous")
    assert (data.X.shape, data.y.sum(), data.note.startswith("sample")) == (
        shape,
        positives,
        is_sample,
    )

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leakbench import UsageError, read_table
from leakbench.data.reading import cells
from tests.tables import sales

CLEAN = sales().drop(columns=["grade", "revenue"])


def saved(text, encoding="utf-8", name="table.csv"):
    Path(name).write_bytes(text.encode(encoding))
    return name


def read(text, target="y", **options):
    return read_table(saved(text), target, **options)


def excel(frame):
    with pd.ExcelWriter("table.xlsx") as book:
        pd.DataFrame({"Notes": ["none"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, startrow=2, startcol=1, index=False)
    return "table.xlsx"


def parquet(frame):
    frame.set_axis(np.arange(len(frame))[::-1]).to_parquet("table.parquet")
    return "table.parquet"


def zipped(frame):
    Path("table.tsv.gz").write_bytes(gzip.compress(frame.to_csv(index=False, sep="\t").encode()))
    return "table.tsv.gz"


def german(frame):
    price = [f"{v:,.2f} €".translate(str.maketrans(",.", ".,")) for v in frame.price]
    text = frame.assign(price=price).to_csv(index=False, sep=";", date_format="%d.%m.%Y")
    return saved("Verkäufe;;;;\n;;;;\n" + text.replace("\n", "\r\n") + ";;;;\r\n", "cp1252")


@pytest.mark.parametrize(
    "save",
    [
        excel,
        parquet,
        zipped,
        german,
        lambda f: saved(f.to_csv(index=False), "utf-8-sig", "売上 #1.csv"),
        lambda f: saved(f.to_csv(index=False, sep="\t"), "utf-16"),
        lambda f: saved(f.to_csv(index=False, sep="|", date_format="%m/%d/%Y")),
        lambda f: saved(f.to_csv(index=False, date_format="%d %b %Y").replace(",", ", ")),
        lambda f: saved(f.to_csv(index=False, quoting=1).replace('","', '", "')),
        lambda f: saved("Target:,sold\n" + f.to_csv(index=False) + "Total,,9,,7\n"),
        lambda f: saved("sold\n\n" + f.to_csv(index=False).replace("\n", "\n\n")),
        lambda f: saved(f.rename(columns={"sold": " SOLD "}).to_csv(index=False)),
        lambda f: saved(f.astype({"shop_id": float}).to_csv()),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_table(save):
    expected = read_table(saved(CLEAN.to_csv(index=False), name="clean.csv"), "sold")
    table = read_table(save(CLEAN), "sold")
    pd.testing.assert_frame_equal(table.X, expected.X)
    assert list(table.y) == list(CLEAN.sold == "yes")
    assert list(table.X.price) == list(CLEAN.price)
    assert list(table.X.region) == list(CLEAN.region)
    assert table.X.day[0] == (CLEAN.day[0] - pd.Timestamp(0)).days


@pytest.mark.parametrize(
    ("encoding", "header", "cities"),
    [
        ("cp932", "都市,購入", ["東京", "大阪", "なごや"]),
        ("gb18030", "城市,购买", ["北京", "上海", "深圳"]),
        ("utf-8", "ville,y", ["Beë", "Tôfö-Suçtîdô", "Ëçôî"]),
    ],
)
def test_text_is_decoded_as_it_was_saved(encoding, header, cities):
    text = "\n".join([header, *(f"{cities[i % 3]},{i % 2}" for i in range(30))])
    table = read_table(saved(text, encoding), header.split(",")[1])
    assert list(table.X.iloc[:3, 0]) == cities


def test_ids_keep_their_spelling_and_gaps_are_counted():
    table = read(
        "a,long,x,y\n0007,12345678901234567,1.5,1\n7,12345678901234568,NA,0\n7,1,?,\n7,1,,0\n,1,2,1"
    )
    assert list(table.X.a) == ["0007", "7", "7", "(missing)"]
    assert table.X.long.nunique() == 3
    assert table.notes == ["Left out 1 rows without a label.", "Gaps in numeric columns: x (2)."]


def test_labels_that_differ_only_in_spelling_are_one_class():
    assert read("a,y\np,yes\nq,yes\np,Yes.\nq,no\np,NA").classes == ("no", "yes")
    assert read("a,y\np,True\nq,false\np,NA\nq,True").classes == ("false", "True")
    assert read("a,y\np,TRUE\nq,FALSE\np,NA\nq,TRUE").classes == ("FALSE", "TRUE")
    assert read("a,y\n" + "p,EU\nq,NA\n" * 2).classes == ("EU", "NA")


def test_integer_ids_are_proposed_and_quantities_are_not():
    random, rows = np.random.default_rng(0), 5000
    frame = pd.DataFrame(
        {
            "row": np.arange(rows),
            "a": random.integers(0, 300, rows),
            "b": random.permutation(500)[random.zipf(1.3, rows) % 500],
            "storeId": random.integers(0, 4, rows),
            "bell": random.normal(40, 10, rows).round().clip(0),
            "tail": random.exponential(200, rows).round(),
            "age": random.integers(18, 80, rows),
            "text": random.choice(["u", "v"], rows),
            "y": random.integers(0, 2, rows),
        }
    )
    X = read(frame.to_csv(index=False)).X
    assert list(X.select_dtypes("category")) == ["a", "b", "storeId", "text"]
    assert list(X.select_dtypes("number")) == ["bell", "tail", "age"]
    corrected = read(
        frame.to_csv(index=False), categorical="AGE,bell", numeric="a", drop=["b", "text"]
    ).X
    assert list(corrected.select_dtypes("category")) == ["storeId", "bell", "age"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "The file is empty"),
        ("\n\n", "The file is empty"),
        ("a,y\n", "no rows"),
        ("p,1\nq,0\n", "no header"),
        ("a,why\np,1\n", "No header has a column 'y'"),
        ("a,a,y\np,q,1\n", "'a' is a duplicate"),
        ("a,y\np,1\nq,1\n", "only one class"),
        ("a,y\np,\nq,\n", "no labels"),
        ("a,y\np,1\n\nq,r,0\np,0\n", "Line 4 has 3 cells"),
        ('y,b,a\n1,2,p\n0,2,"best\n1,3,q\n0,4,r\n', "A quote on line 3"),
        ("a,b,c\np,n,1\nq,y,2\nq,y,3\n", "No header has a column 'y'"),
        ("a;y\n1,234;1\n5,678;0\n", "--decimal"),
        ("a,y\n01/02/2024,1\n03/04/2024,0\n", "--dates dmy"),
        (
            "a,y\n" + "".join(f"p,{i}.5\n" for i in range(30)) + "q,lots\n",
            "'lots', which is no number",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, message):
    with pytest.raises(UsageError, match=message):
        read(text)


def test_an_option_settles_what_is_ambiguous():
    text = "a;d;y\n1,234;01/02/1970;1\n5,678;03/01/1970;0\n"
    assert read(text, decimal=",", dates="dmy").X.to_dict("list") == {
        "a": [1.234, 5.678],
        "d": [31, 2],
    }
    assert read(text, decimal=".", dates="mdy").X.to_dict("list") == {
        "a": [1234, 5678],
        "d": [1, 59],
    }


def test_a_file_past_the_limit_is_refused_unread():
    with Path("huge.csv").open("wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(UsageError, match="over 2 GB"):
        read_table("huge.csv", "y")


def test_named_categories_keep_their_spelling():
    table = read("v,y\n1.1,0\n1.10,1\nNA,0\n,1\n", categorical="v")
    assert list(table.X.v) == ["1.1", "1.10", "NA", "(missing)"]


def test_columns_that_never_repeat_are_kept_unless_they_name_the_row():
    days = pd.date_range("2020-01-01", periods=29).strftime("%Y-%m-%d")
    frame = pd.DataFrame(
        {"day": [*days, "2262-01-01" if pd.__version__ < "3" else "9999-12-31"], "y": [0, 1] * 15}
    )
    frame["dose"] = ["<0.01", "--5", *(f"{i}.5" for i in range(28))]
    frame["lines_of_code"], frame["userid"] = np.arange(30) ** 2, np.arange(30) * 3
    X = read(frame.to_csv(index=False)).X
    assert list(X.select_dtypes("number")) == list(X) == ["day", "dose", "lines_of_code"]

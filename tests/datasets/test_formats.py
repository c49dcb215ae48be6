import csv
import datetime
import io
import json
import zipfile

import openpyxl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from skillratchet.datasets import load_dataset, pack_dataset, read_dataset, records, table
from skillratchet.errors import BadInputError
from skillratchet.skills import plain_yaml

PAIRS = [
    ('Where is my café card, "Gold"; or not?', "007"),
    ("Line one\nline two", "NA"),
    ("I can’t pay €5", "None"),
    ("How many?", "42"),
]
RECORDS = [{"input": text, "expected": answer} for text, answer in PAIRS]
HEADER = ("input", "expected")
COLUMNS = {name: [record[name] for record in RECORDS] for name in HEADER}


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return data.getvalue()


def load(name, data):
    return load_dataset(name, data.encode() if isinstance(data, str) else data)


def pairs(name, data):
    return [(task.input, task.expected) for task in load(name, data).tasks]


CSV = delimited([HEADER, *PAIRS])
MESSY = [("Questions, March",), (), (" INPUT ", "Expected", ""), *PAIRS[:2], ("", ""), *PAIRS[2:]]
SAVED = {
    "bom.csv": CSV.encode("utf-8-sig"),
    "western.csv": CSV.encode("cp1252"),
    "unicode.txt": delimited([HEADER, *PAIRS], delimiter="\t").encode("utf-16"),
    "windows.csv": CSV.replace("one\n", "one\r\n"),
    "semicolons.csv": "sep=;\n" + delimited([HEADER, *PAIRS], delimiter=";"),
    "pipes.csv": delimited([HEADER, *PAIRS], delimiter="|", quoting=csv.QUOTE_ALL),
    "title.tsv": delimited(MESSY, delimiter="\t"),
    "joined.csv": delimited([HEADER, *PAIRS[:2], HEADER, *PAIRS[2:]]),
    "marks.csv": b"".join(
        delimited([HEADER, *part]).encode("utf-8-sig") for part in (PAIRS[:2], PAIRS[2:])
    ),
    "marks.jsonl": b"\n".join(json.dumps(record).encode("utf-8-sig") for record in RECORDS),
    "cover.xlsx": workbook(cover=[["Questions"], ["March"]], data=[HEADER, *PAIRS]),
    "pandas.json": json.dumps({name: dict(enumerate(cells)) for name, cells in COLUMNS.items()}),
    "columns.json": json.dumps(COLUMNS),
    "book.xlsx": workbook(notes=[["Read me"]], data=[*MESSY[:-1], ("How many?", 42.0)]),
    "workbook.csv": workbook(data=[HEADER, *PAIRS]),
    "list.json": json.dumps(RECORDS),
    "wrapped.json": json.dumps({"version": 1, "tasks": RECORDS}),
    "lines.json": "\n\n".join(map(json.dumps, RECORDS)),
    "json-upload": json.dumps(RECORDS, indent=2),
    "list.yaml": yaml.dump(RECORDS).replace("'007'", "007").replace("'42'", "42"),
    "yaml-upload": yaml.dump({"tasks": RECORDS}),
    "documents.yml": yaml.dump_all(RECORDS),
    "one.zip": zipped({"test.csv": CSV, "README.md": "x"}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_gives_the_tasks_of_a_clean_one(name):
    assert pairs(name, SAVED[name]) == PAIRS
    assert load(name, SAVED[name]).tasks == load("clean.csv", CSV).tasks


def test_an_upload_is_read_by_its_content_whatever_type_it_claims(lab):
    sent = [(name, data, "application/vnd.ms-excel") for name, data in SAVED.items()]
    assert len({lab.post("/datasets", files={"file": file})["id"] for file in sent}) == 1


def test_text_beside_the_named_columns_is_not_dropped_in_silence():
    assert (
        "row 3: text in a column with no name"
        in load("a.csv", "input,expected,\na,b,\nHi, you,b\n").warnings[0]
    )


def test_the_case_of_a_files_name_does_not_change_how_it_is_graded():
    evals = json.dumps([{"prompt": "a", "expected_output": "A polite reply"}])
    assert load("Evals.JSON", evals).tasks[0].rubric == "A polite reply"


def test_chinese_excel_is_read_and_the_encoding_is_named():
    dataset = load("a.csv", "问题,答案\n我的卡丢了,挂失\n怎么退款,账单\n".encode("gb18030"))
    assert [task.expected for task in dataset.tasks] == ["挂失", "账单"]
    assert "gb18030" in dataset.warnings[0].lower()


def test_a_very_large_cell_is_read_whole():
    text = "a; b; c\n" * 100_000 + "end"
    assert pairs("a.csv", delimited([HEADER, (text, "x")])) == [(text, "x")]


def test_a_quote_mark_in_unquoted_tsv_is_text():
    assert pairs("a.tsv", 'input\texpected\n"Hi" she said\tx\n') == [('"Hi" she said', "x")]


@pytest.mark.parametrize("text", ["no", "3.10", "1:30", "2024-01-02", "0x1F", "1e3", "1_000"])
def test_yaml_does_not_rewrite_an_answer(text):
    assert pairs("a.yaml", f"- input: q\n  expected: {text}") == [("q", text)]


def test_numbers_in_a_structured_answer_stay_numbers():
    text = "- &a {input: q, expected: {total: 12.50, paid: true}, w: 0.50}\n- {<<: *a, input: r}"
    assert pairs("a.yaml", text)[1] == ("r", '{"total": 12.5, "paid": true}')
    assert load("a.yaml", text).tasks[0].model_dump(mode="json")["metadata"] == {"w": 0.5}


def test_excel_values_read_as_excel_shows_them():
    values = [0.1 + 0.2, 1e-7, 123456789012345, True, datetime.date(2024, 1, 2)]
    data = workbook(data=[HEADER, *enumerate(values)])
    assert [answer for _, answer in pairs("a.xlsx", data)] == [
        *("0.3", "0.0000001", "123456789012345", "true", "2024-01-02")
    ]


def test_folders_sheets_and_keys_can_name_the_splits(tmp_path):
    parts = dict(zip(("train", "val", "test"), RECORDS, strict=False))
    for split, record in parts.items():
        (tmp_path / split).mkdir()
        (tmp_path / split / "items.json").write_text(json.dumps([record]))
    (tmp_path / "manifest.json").write_text("{}")
    for dataset in (
        read_dataset(tmp_path),
        load_dataset(*pack_dataset(tmp_path)),
        load("a.zip", zipped({f"test/x_{k}.jsonl": json.dumps(r) for k, r in parts.items()})),
        load("a.json", json.dumps({split: [record] for split, record in parts.items()})),
        load("a.xlsx", workbook(**{k: [HEADER, list(r.values())] for k, r in parts.items()})),
    ):
        assert {t.split: t.input for t in dataset.tasks} == {
            split: record["input"] for split, record in parts.items()
        }


ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
SHARED_STRING_BOMB = {
    "xl/workbook.xml": "",
    "xl/sharedStrings.xml": f"<si><t>{'x' * 30_000}</t></si>",
    "xl/worksheets/sheet1.xml": '<c r="A1" t="s"><v>0</v></c>' * 10_000,
}


def asserting(kind, value):
    return json.dumps([{"input": "a", "assertions": [{"type": kind, "value": value}]}])


REFUSED = {
    "repeats.json": (asserting("regex", "((a{99}){99}){99}"), "item 1.*over 50,000 parts"),
    "pluses.json": (asserting("regex", "(" * 18 + "a" + ")+" * 18), "over 50,000 parts"),
    "spaced.json": (asserting("regex", "(?x)(a{9 9 9} #(\n){999}"), "over 50,000 parts"),
    "schema.json": (asserting("json_schema", '{"not":' * 5000), "not a valid schema"),
    "dialect.json": (asserting("json_schema", '{"$schema": []}'), "not a valid schema"),
    "twice.json": ('[{"input": "a", "expected": "b", "expected": "c"}]', "'expected' is given tw"),
    "id.csv": (f"id,input,expected\n{'x' * 501},a,b", "row 2: the id is over 500"),
    "tasks.csv.gz": (b"\x1f\x8b\x08", "Unpack it"),
    "tasks.ods": (zipped({"mimetype": "", "content.xml": ""}), "OpenDocument"),
    "entries.zip": (b"PK\x03\x04" + b"PK\x01\x02" * 100_001, "10,000 files"),
    "empty.csv": ("", "holds no tasks"),
    "blank.csv": ("input,expected\na,b\n\n,c\n", "row 4: the input"),
    "ungraded.csv": ("input,expected\na,\n", "row 2: 'expected' is empty"),
    "comma.csv": ("input,expected\nHi, you,b\n", "row 2: there are 3 cells"),
    "quote.csv": ('input,expected\na,b\n"c,d\ne,f\n', "row 3: a cell opens"),
    "twice.csv": ("input,expected,Input\na,b,c\n", "two columns"),
    "comma.json": ('[{"input": "a"},\n]', "line 2.*remove the comma"),
    "cut.jsonl": ('{"input": "a", "expected": "b"}\n{"input"', "line 2"),
    "strings.json": ('["a"]', "item 1: a task must be an object"),
    "nul.json": (r'[{"input": "a\u0000", "expected": "b"}]', "item 1.*U.0000"),
    "half.json": (r'[{"input": "a", "expected": "b", "x": ["\ud83d"]}]', "item 1.*U.D83D"),
    "nan.json": ('[{"input": "a", "expected": NaN}]', "item 1: 'expected' is empty"),
    "deep.json": ("[" * 100_000, "nested"),
    "nested.json": ('{"input": ' + "[" * 60 + "]" * 60 + "}", "nested"),
    "deep.yaml": ("[" * 100_000, "nest"),
    "bomb.yaml": (ALIAS_BOMB, "aliases expand"),
    "dash.yaml": ("- input: a\n  expected: b\n  input: c\n", "line 3.*given twice"),
    "far.xlsx": (workbook(a=[HEADER, *[()] * 5_000, {"XFD": "x"}]), "column XFD"),
    "shared.xlsx": (zipped(SHARED_STRING_BOMB), "200 MB"),
    "broken.xlsx": (zipped({"xl/workbook.xml": "<"}), "not a readable workbook"),
    "cut.xlsx": (SAVED["book.xlsx"][:500], "damaged"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "Save it as plain"),
    "zips.zip": (zipped({"a.csv": SAVED["one.zip"]}), "zip inside a zip"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(name):
    data, cause = REFUSED[name]
    with pytest.raises(BadInputError, match=cause):
        load(name, data)


@pytest.mark.parametrize("name", ["bom.csv", "book.xlsx", "lines.json", "list.yaml"])
def test_too_many_tasks_are_refused(name, monkeypatch):
    monkeypatch.setattr(table, "MAX_TASKS", 3)
    with pytest.raises(BadInputError, match="limit of 3 tasks"):
        load(name, SAVED[name])


@pytest.mark.parametrize("name", ["bom.csv", "list.json", "list.yaml"])
def test_too_many_values_are_refused_but_commas_in_text_are_none(name, monkeypatch):
    for module, limit in (table, "MAX_CELLS"), (records, "MAX_CELLS"), (plain_yaml, "MAX_VALUES"):
        monkeypatch.setattr(module, limit, 7)
    with pytest.raises(BadInputError, match="limit of 7 values"):
        load(name, SAVED[name])
    assert pairs("a.json", '{"input": "\\",,,,,,,,", "expected": "b"}') == [('",,,,,,,,', "b")]


def test_a_long_yaml_list_is_refused_before_the_rest_is_read(monkeypatch):
    monkeypatch.setattr(records, "MAX_TASKS", 3)
    with pytest.raises(BadInputError, match="limit of 3 tasks"):
        load("a.yaml", SAVED["list.yaml"] + "- [")


def test_an_oversized_file_is_refused(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(201 * 2**20)
    with pytest.raises(BadInputError, match="200 MB"):
        read_dataset(tmp_path / "a.csv")


LETTERS = st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from(",;|\t\n\"' \\")
CELLS = st.text(LETTERS, min_size=1, max_size=12).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_no_cell_misleads_the_separator_or_the_encoding(rows, separator):
    assert pairs("a.csv", delimited([HEADER, *rows], delimiter=separator)) == rows


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.sampled_from(sorted(SAVED)), st.integers(0, 300), st.binary(max_size=3))
def test_a_damaged_file_is_refused_or_read_but_never_crashes(name, position, noise):
    data = SAVED[name].encode() if isinstance(SAVED[name], str) else SAVED[name]
    try:
        dataset = load(name, data[:position] + noise + data[position + 1 :])
    except BadInputError:
        return
    assert all(task.input and task.expected for task in dataset.tasks)


def test_a_terminal_log_is_text():
    log = "\x1b[31mFAIL\x1b[0m é"
    assert pairs("a.csv", delimited([HEADER, (log, "x")])) == [(log, "x")]

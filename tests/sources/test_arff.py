import pytest

HEADER = """% A comment
@RELATION weather

@attribute 'day of week' {1, 2, 'a, b', "it's"}
@ATTRIBUTE heat REAL % in the shade
@attribute play{yes,no}
@data
"""


@pytest.mark.parametrize(
    ("row", "features", "label"),
    [
        ("1,2.5,yes", {"day of week": "1", "heat": 2.5}, "yes"),
        ("'2','3','no'", {"day of week": "2", "heat": 3}, "no"),
        (" 'a, b' , ? , no % why not", {"day of week": "a, b"}, "no"),
        (r"'it\'s',0,yes", {"day of week": "it's", "heat": 0}, "yes"),
        ("?,1,?", {"heat": 1}, None),
        ("1,2,yes,", {"day of week": "1", "heat": 2}, "yes"),
        ("{0 'a, b', 2 no}", {"day of week": "a, b", "heat": 0}, "no"),
        ("{}", {"day of week": "1", "heat": 0}, "yes"),
    ],
)
def test_rows_are_read_as_weka_reads_them(rows, row, features, label):
    (event,) = rows(f"{HEADER}\n{row}\n%\n", "no-suffix")
    assert (event["features"], event.get("label")) == (features, label)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,2", "expected 3 values, found 2"),
        ("1,2,yes,{5}", "no weight"),
        ("3,2,yes", "'3' in column 'day of week' is not declared"),
        ("1,2,maybe", "'maybe' in column 'play' is not declared"),
        ("1,hot,yes", "not a finite number"),
        ("'1,2,yes", "quoted value"),
        ("{3 yes}", "from 0 to 2"),
    ],
)
def test_a_bad_row_is_reported_with_its_line(refusal, row, cause):
    message = refusal(f"{HEADER}1,2,no\n\n{row}\n", "t.arff")
    assert "t.arff, line 10: " in message
    assert cause in message


def test_a_bad_header_is_reported(refusal):
    assert "line 5: cannot read the type" in refusal(HEADER.replace("REAL", "relational"), "t.arff")
    assert "no @data" in refusal(HEADER.replace("@data", ""), "t.arff")


def test_a_string_attribute_is_text_and_the_class_need_not_be_last(rows):
    content = "@relation r\n@attribute Class {0,1}\n@attribute s string\n@data\n1,'two\\nlines'\n"
    assert rows(content, "t.arff") == [{"text": "two\nlines", "label": 1}]

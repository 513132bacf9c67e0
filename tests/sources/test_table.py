import pytest

from stream_nb.sources.reader import Options, parse_label, read


def column(*cells):
    return "x;label\n" + "".join(f"{cell};a\n" for cell in cells)


def values(events):
    return [event["features"].get("x") for event in events]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2.5", "1e3", ".5", "+4"], [1, 2.5, 1000, 0.5, 4]),
        (["1", "?", "", "NA", "nan", "-"], [1, None, None, None, None, None]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1\u00a0234,5", "\u22123"], [1234.5, -3]),
        (["$5.50", "12%", "-€3"], [5.5, 0.12, -3]),
    ],
)
def test_numbers_are_read_as_people_write_them(rows, cells, expected):
    found = values(rows(column(*cells)))
    assert found == expected
    assert {type(value) for value in found} <= {float, type(None)}


@pytest.mark.parametrize(
    "cells", [["1", "2", "more"], ["01234", "20500"], ["true", "false"], ["[1]", "[2]"]]
)
def test_categories_that_look_like_other_things_stay_strings(rows, cells):
    assert values(rows(column(*cells))) == cells


def test_a_word_among_few_numbers_does_not_change_their_type_silently(rows, caplog):
    rows(column("1", "2", "more"))
    assert "'more' among numbers" in caplog.text


@pytest.mark.parametrize("slip", ["1O.5", "inf", "1e999", "#DIV/0!"])
def test_a_slip_among_measurements_is_refused(refusal, slip):
    message = refusal(column("1.5", "2.5", slip, "3.5", "4.5"))
    assert f"line 4: {slip!r} in column 'x'" in message
    assert "--category x" in message


def test_an_ambiguous_comma_is_not_guessed(rows, refusal):
    content = column("1,234", "5,678")
    assert "line 2" in refusal(content)
    assert values(rows(content, decimal_comma=True)) == [1.234, 5.678]
    assert values(rows(content, decimal_comma=False)) == [1234, 5678]


def test_other_columns_settle_an_ambiguous_comma(rows):
    assert values(rows("x;y;label\n1,234;0,5;a\n")) == [1.234]


def test_two_decimal_marks_in_one_column_are_refused(refusal):
    assert "line 3: '2,5'" in refusal(column("1.5", "2,5"))


def test_a_column_that_starts_empty_gets_its_type_later(rows):
    assert values(rows(column(*[""] * 2500, "red")))[-2:] == [None, "red"]


def test_columns_can_be_dropped_or_made_categories(rows):
    events = rows("n,x,y\n1,2,b\n", label_column="Y", drop_columns=("n",), category_columns=("x",))
    assert events == [{"features": {"x": "2"}, "label": "b"}]


def test_free_text_wins_over_other_columns_and_says_so(rows, caplog):
    content = "stars,said,label\n5,the soup was hot and good,1\n1,we waited an hour for it,0\n"
    assert rows(content)[0] == {"text": "the soup was hot and good", "label": 1}
    assert "leaving out 'stars'" in caplog.text
    assert rows(content, drop_columns=("said",))[0]["features"] == {"stars": 5}


def test_an_occasional_remark_does_not_displace_the_features(rows):
    assert values(rows("x,comment,label\n1,checked it twice,a\n2,,b\n3,,a\n")) == [1, 2, 3]


def test_text_without_spaces_is_text(rows):
    assert rows("label,评论\n1,送餐很快味道不错\n0,等了两个小时\n")[1]["text"] == "等了两个小时"


def test_several_text_columns_are_joined(rows):
    events = rows("a,b,c,label\nHi,there,x,ham\n", text_columns=("a", "b"))
    assert events == [{"text": "Hi\nthere", "label": "ham"}]


@pytest.mark.parametrize("text", ["1", "-1", "1.0", "TRUE", "Spam", "UP", "007", "1.5", "e\u0301"])
def test_a_label_is_the_same_in_csv_in_arff_and_typed(rows, text):
    arff = f"@relation r\n@attribute x real\n@attribute y {{{text}}}\n@data\n1,{text}\n"
    labels = [rows(f"x,label\n1,{text}\n")[0]["label"], rows(arff, "t.arff")[0]["label"]]
    assert list(map(repr, labels)) == [repr(parse_label(text))] * 2


def test_a_row_without_a_label_is_unlabeled(rows):
    assert rows("x,label\n1,\n1,?\n1,NA\n") == [{"features": {"x": 1}}] * 3


def test_a_class_spelled_two_ways_is_not_made_two_classes(rows, refusal):
    content = "x,label\n1,yes\n2,Yes\n3,NA\n"
    assert "line 3: 'Yes'" in refusal(content)
    assert [it["label"] for it in rows(content, category_columns=("label",))] == [
        "yes",
        "Yes",
        "NA",
    ]


def test_a_category_spelled_two_ways_is_pointed_out(rows, caplog):
    rows(column("red", "Red"))
    assert "both 'red' and 'Red'" in caplog.text


def test_the_label_column_is_never_guessed(rows, refusal):
    assert "--label-column play" in refusal("sky,play\nsun,yes\n")
    assert rows("sky,wind\nsun,low\n", need_labels=False) == [
        {"features": {"sky": "sun", "wind": "low"}}
    ]


def test_an_unknown_column_is_refused_with_the_choices(refusal):
    assert "no column 'z'. Choose from 'x', 'label'" in refusal(column(1), drop_columns=("z",))


def test_one_feature_cannot_hide_another_of_its_name(refusal):
    assert "two columns 'x'" in refusal("x,x,label\n1,2,a\n")


def test_times_are_numbers_or_iso_dates(rows, refusal):
    content = "t,x,label\n12.5,1,a\n1970-01-02,1,a\n1970-01-01 02:00+01:00,1,a\n"
    assert [event["time"] for event in rows(content, time_column="t")] == [12.5, 86400, 3600]
    assert "line 5: '1/2/24'" in refusal(content + "1/2/24,1,a\n", time_column="t")


def test_ids_repeat_only_when_the_same_file_is_read_again(write):
    paths = [write("a/t.csv", column(1, 1)), write("b/t.csv", column(1, 1, 2))]
    ids = [event["id"] for event in read(paths)]
    assert len(set(ids)) == 5
    assert ids == [event["id"] for event in read(paths)]


def test_a_column_can_give_the_ids(write):
    (event,) = read([write("t.csv", "key,x,label\nk7,1,a\n")], Options(id_column="key"))
    assert event == {"id": "k7", "features": {"x": 1}, "label": "a"}

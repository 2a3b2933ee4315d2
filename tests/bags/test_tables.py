import json
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovow_bags import tables
from ovow_bags.schema import Category
from ovow_perception import OvowError

TRICKY = st.lists(st.sampled_from(["}, {", '"', "\\", "]", "é", "\n", "a", '"}]']), max_size=6).map("".join)
ROWS = st.lists(
    st.fixed_dictionaries(
        {
            "extra": st.lists(st.fixed_dictionaries({"name": TRICKY}), max_size=3),
            "token": TRICKY,
            "name": TRICKY,
        }
    ),
    max_size=8,
)


@given(ROWS, st.sampled_from([None, 0, 2, "\t"]), st.integers(1, 200), st.booleans(), st.booleans())
def test_any_valid_json_gives_the_same_rows(tmp_path_factory, rows, indent, block, windows, sort):
    path = tmp_path_factory.getbasetemp() / "table.json"
    text = json.dumps(rows, indent=indent, sort_keys=sort, ensure_ascii=sort)
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig") if windows else text.encode())
    with patch.object(tables, "BLOCK", block):
        assert list(tables.rows(path, Category)) == [Category(row["token"], row["name"]) for row in rows]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b"", "truncated"),
        (b'[{"token": "a", "name": "b"}, {"tok', "truncated"),
        (b'[{"token": "a", "name": "b"}] []', "trailing"),
        (b'[{"token": "a"}, {"token": "b", "name": "c"}]', "missing required field `name`$"),
        (b'[{"token": 1, "name": "b"}]', "Expected `str`.*token"),
        (b'[{"token": "\xff", "name": "b"}]', "(?i:utf-8)"),
        (b'{"token": "a"}', "Expected `array`"),
        (b'[{"deep": ' + b"[" * 100_000, "recursion"),
    ],
    ids=range(8),
)
def test_a_damaged_table_is_named(tmp_path, text, reason):
    (tmp_path / "category.json").write_bytes(text)
    with pytest.raises(OvowError, match=f"category.json is damaged.*{reason}"):
        list(tables.rows(tmp_path / "category.json", Category))


def test_a_row_past_the_limit_is_refused(tmp_path):
    (tmp_path / "category.json").write_text(
        json.dumps([{"token": "a", "name": "b" * 2 * tables.LONGEST_ROW}])
    )
    with pytest.raises(OvowError, match="damaged"):
        list(tables.rows(tmp_path / "category.json", Category))

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovow_perception import OvowError
from ovow_perception.openworld.classes.class_list import read_class_list

CLEAN = {"car": ["car"], "traffic cone": ["traffic cone"]}


@pytest.mark.parametrize(
    "typed",
    ["car,traffic cone", " car , traffic  cone ,", "car;traffic cone", "[car, 'traffic cone']",
     ["car", "traffic cone"], "car,traffic cone,Car,Traffic_Cone"],
)  # fmt: skip
def test_typed_names(typed):
    assert read_class_list(typed).prompts == CLEAN


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "car\ntraffic cone\n"),
        ("a, b.TXT", "\ufeff# mine\r\n\r\ncar  # most\r\ntraffic cone"),
        ("a.csv", '"car";"traffic cone"\r\n;\r\n'),
        ("a.csv", "sep=;\ncar;traffic cone"),
        ("a.csv", "Our site;;\r\n\r\nid;Class name;remarks\r\n0;car;\r\n1;traffic cone;orange, small\r\n"),
        ("a.csv", 'notes,label\n"big, fast",car\n,traffic cone'),
        ("a.txt", "car,\ntraffic cone,\n"),
        ("a.txt", "car\ttraffic cone\n\n"),
        ("a.txt", "Name\tcolour\r\ncar\tred\r\ntraffic cone\torange\r\n"),
        ("a.csv", "classes\ncar,traffic cone"),
        ("a.csv", 'name,notes\ncar,"two\nlines\n"\ntraffic cone,'),
        ("a.yaml", "- car\n- traffic cone"),
        ("a.yaml", "- name: car\n- Name: traffic cone\n  prompts: traffic cone"),
        ("a.yaml", "classes:\n- car: {}\n- traffic cone:\n    prompts: [traffic cone]"),
        ("a.yml", "\ufeffClasses:\r\n  - car\r\n  - traffic cone\r\n"),
        ("a.yaml", "classes: car, traffic cone"),
        ("a.yaml", "classes:\n  car:\n  traffic cone: Traffic Cone"),
        ("a.yaml", "classes:\n  0: car\n  1: traffic cone"),
        ("a.json", '["car", "traffic cone"]'),
    ],
)
def test_files_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert read_class_list(str(tmp_path / name)).prompts == read_class_list(tmp_path / name).prompts == CLEAN


def test_a_file_is_read_whatever_its_suffix_but_a_bare_word_is_a_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lists").mkdir()
    for name in "lists/road", "coco.labels", "bus":
        (tmp_path / name).write_text("car\ntraffic cone")
    assert read_class_list("lists/road").prompts == CLEAN
    assert list(read_class_list("coco.labels,bus,van/lorry").prompts) == [*CLEAN, "bus", "van/lorry"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Object,Colour\ncar,red\ncone,orange", r"several columns, \['Object', 'Colour'\]"),
        ("a.csv", "id,thing\n0,car\n1,truck\n", "several columns"),
        ("a.csv", "category,name\nvehicle,car", "head only one of them"),
        ("a.csv", "name\ncar;red\ncone;orange", "several columns"),
        ("a.csv", "class,thing\n0,car\n1,truck", "'0' is no plain name"),
        ("a.csv", 'name,notes\ncar,"bay #3"\ncone,\nbus,', "unexpected end of data"),
        ("a.txt", "car\tred\ncone\torange", "several columns"),
        ("a.txt", "car\ncone\torange", "several columns"),
        ("a.pbtxt", "item {\n  id: 1\n  name: 'car'\n}\n", "'item {' is no plain name"),
        ("a.txt", "item { id: 1 name: 'car' }", "no plain name"),
        ("a.txt", "car:255,0,0::", "no plain name"),
        ("a.txt", "car=0\ntruck=1", "no plain name"),
        ("a.txt", "car | red\ncone | orange", "no plain name"),
        ("a.txt", "- car\n- truck", "no plain name"),
        ("a.txt", "0 0.5 0.5 0.2 0.1", "no plain name"),
        ("a.csv", "0 car\n1 truck", "numbered table"),
        ("a.csv", "1. car\n2. truck", "numbered table"),
        ("a.txt", "1) car\n2) truck", "numbered table"),
        ("a.txt", "name id\ncar 3\ntruck 8", "numbered table"),
        ("a.txt", "n02958343 car\nn04490091 truck", "numbered table"),
        ("a.yaml", "classes: {car: 0, truck: 1}", "numbered table"),
        ("a.json", '[{"id": 1, "label": "car"}]', "numbered table"),
        ("a.yaml", "car\ntruck", "plain text"),
        ("a.yaml", "classes:\n  car:\n  background: [vine]", "remove its indent"),
    ],
)
def test_what_is_no_class_list_gives_no_classes(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(OvowError, match=f"{name} is not a valid class list: .*{message}"):
        read_class_list(tmp_path / name)


@pytest.mark.parametrize(
    "names",
    [["limit 30", "limit 50"], ["2 wheeler", "3 wheeler"], ["car", "name", "4x4", "van/lorry", "t-shirt"]],
)
def test_names_that_only_resemble_a_table_are_classes(tmp_path, names):
    (tmp_path / "a.txt").write_text("\n".join(names))
    assert list(read_class_list(tmp_path / "a.txt").prompts) == names


@pytest.mark.parametrize(
    ("typed", "message"),
    [("data/lists", "Is a directory"), ("car,data/", "Is a directory"), (".", "Is a directory"),
     ("data/gone", "No such file"), ("gone/", "No such file"), ("data", "'data,' for the class")],
)  # fmt: skip
def test_a_path_is_not_taken_for_a_class(tmp_path, monkeypatch, typed, message):
    monkeypatch.chdir(tmp_path)
    for folder in "data/lists", "driving":
        (tmp_path / folder).mkdir(parents=True)
    with pytest.raises(OvowError, match=message):
        read_class_list(typed)
    assert list(read_class_list("data,").prompts) == list(read_class_list(["data"]).prompts) == ["data"]
    assert "car" in read_class_list("driving").prompts


def test_an_accent_is_the_same_however_it_is_encoded():
    assert read_class_list("ve\u0301lo,v\u00e9lo").words() == {"v\u00e9lo"}


def test_prompts_and_background(tmp_path):
    (tmp_path / "a.yaml").write_text("classes:\n- no\n- VRU: [person, cyclist]\nbackground: [Vine, trellis]")
    found = read_class_list(tmp_path / "a.yaml")
    assert found.prompts == {"no": ["no"], "VRU": ["person", "cyclist"]}
    assert found.background == ["vine", "trellis"]


def test_names_that_only_resemble_a_slip_are_classes(tmp_path):
    names = ["diving", "driver", "drawing", "label", "vehicle.car", "human.pedestrian.adult", "animal"]
    (tmp_path / "a.csv").write_text("\n".join(names))
    assert list(read_class_list(names).prompts) == list(read_class_list(tmp_path / "a.csv").prompts) == names


def test_a_built_in_list_can_be_extended(tmp_path):
    (tmp_path / "a.txt").write_text("driving\n18 wheeler")
    assert read_class_list(tmp_path / "a.txt") == read_class_list("driving,18 wheeler")
    names = list(read_class_list("Driving,stroller").prompts)
    assert names == [*read_class_list("driving").prompts, "stroller"]
    assert "pedestrian" in names and "traffic cone" not in names


@pytest.mark.parametrize(
    ("typed", "message"),
    [(" , ", "empty"), ("car,Unknown", "reserved"), ("gone.txt", "cannot read gone.txt"), (3, "must be text"),
     ("site.safetensors,stroller", "stands alone"), ("Drivng,stroller", "did you mean 'driving'"),
     ("site.safetensor", "did you mean site.safetensors"), ("mine.ymal", "did you mean mine.yaml"),
     ({"worker": ["person"]}, "prompts go in a YAML file"),
     ("a" * 201, "printable"), ([str(n) + "x" for n in range(10_001)], "limit is 10000")],
)  # fmt: skip
def test_bad_names(typed, message):
    with pytest.raises(OvowError, match=message):
        read_class_list(typed)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"clases: [car]", "did you mean 'classes'"),
        (b"- worker: {promts: [person]}", "did you mean 'prompts'"),
        (b"- name: worker\n  prompt: person", "did you mean 'prompts'"),
        (b"- nmae: worker\n  prompts: person", "did you mean 'name'"),
        (b"- prompts: person", "needs one `name`"),
        (b"classes: [car]\nclasses: [bus]", "repeated"),
        (b"classes: [car", "not a valid"),
        (b"[" * 5000, "nests"),
        (b"classes: &a [car]\nbackground: *a", "alias"),
        (b"classes: [[car, bus]]", "expected a name"),
        ("- car".encode("utf-16"), "UTF-8"),
        (b"- car\n" * 200_000, "too large"),
    ],
    ids=range(12),
)
def test_bad_files(tmp_path, content, message):
    (tmp_path / "a.yaml").write_bytes(content)
    with pytest.raises(OvowError, match=message):
        read_class_list(tmp_path / "a.yaml")


@given(
    st.lists(st.text("abc", min_size=1), min_size=1, unique=True), st.sampled_from([",", " ; ", "\r\n", "\t"])
)
def test_any_separator_keeps_names_and_order(names, separator):
    assert list(read_class_list(separator.join(names)).prompts) == names

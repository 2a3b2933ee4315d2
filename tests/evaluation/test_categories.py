import pytest

from ovow_bags.errors import OvowError
from ovow_bags.tasks import load_tasks
from ovow_perception.data import match_categories, open_data
from ovow_perception.openworld.classes.class_list import read_class_list


@pytest.mark.parametrize(
    ("category", "names", "expected"),
    [
        ("Car", ["car"], "car"),
        ("traffic_light", ["Traffic Light"], "Traffic Light"),
        ("diningtable", ["dining table"], "dining table"),
        ("aeroplane", ["airplane"], "airplane"),
        ("tv", ["tvmonitor"], "tvmonitor"),
        ("person", ["pedestrian"], "pedestrian"),
        ("person", ["pedestrian", "person"], "person"),
        ("person", ["adult", "child"], None),
        ("human.pedestrian.child", ["person"], "person"),
        ("human.pedestrian.child", ["pedestrian", "child"], "child"),
        ("human.pedestrian.stroller", ["pedestrian"], None),
        ("vehicle.bus.rigid", ["bus", "rigid bus"], "rigid bus"),
        ("vehicle.bus.bendy", ["bus", "rigid bus"], "bus"),
        ("vehicle.car", ["vehicle.car"], "vehicle.car"),
        ("static_object.bicycle_rack", ["bicycle"], None),
        ("car_(automobile)", ["car"], "car"),
        ("bow_(weapon)", ["bow", "bow (weapon)"], "bow (weapon)"),
        ("hot dog", ["dog"], None),
    ],
)
def test_category(category, names, expected):
    assert match_categories([category], names).get(category) == expected


@pytest.mark.parametrize(
    ("benchmark", "sizes"), [("nu-owodb", [10, 7, 6]), ("M-OWODB", [20] * 4), ("s-owodb", [19, 21, 20, 20])]
)
def test_each_tasks_prompts_match_its_own_categories_and_no_later_one(benchmark, sizes):
    tasks, known = load_tasks(benchmark), {}
    assert [len(task) for task in tasks] == sizes
    categories = {category for task in tasks for category in task}
    for task in tasks:
        known |= task
        assert match_categories(categories, known.values()) == known
    assert len(known) == sum(sizes)


def test_the_coco_benchmarks_cover_cocos_categories(data):
    for benchmark in "m-owodb", "s-owodb":
        assert set().union(*load_tasks(benchmark)) == set(open_data(data / "coco").categories)


def test_the_driving_list_knows_the_road_users_of_nuscenes():
    vehicles, people, obstacles = load_tasks("nu-owodb")
    matched = match_categories([*vehicles, *people, *obstacles], read_class_list("driving").prompts)
    devices = {f"human.pedestrian.{name}" for name in ("wheelchair", "stroller", "personal_mobility")}
    assert matched.keys() == {*vehicles, *people} - devices - {"vehicle.emergency.ambulance"}


def test_a_misspelt_benchmark():
    with pytest.raises(OvowError, match="did you mean 'nu-owodb'"):
        load_tasks("nuowodb")

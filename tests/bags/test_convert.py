import os
import resource
import shutil
import signal
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from ovow_bags.convert import Conversion
from ovow_bags.lens import ros_distortion
from ovow_bags.paths import find_bags
from ovow_bags.reader import Bag
from ovow_bags.recipe import Recipe
from ovow_bags.records import Calibration
from ovow_bags.roots import open_dataset
from ovow_perception import OvowError
from ovow_perception.cli.main import main
from ovow_perception.data import open_data


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def convert(nuimages, out, capsys):
    def run(*options, root=nuimages, dataset="nuimages"):
        status = main(["convert", dataset, str(root), "--out", str(out), *options])
        return status, "".join(capsys.readouterr())

    return run


def labels_in(path):
    with Bag(path) as bag:
        return [sorted(frame.labels.category) for frame in bag.frames(labelled=True)]


def count_frames(path):
    with Bag(path) as bag:
        return bag.count(bag.cameras)


def test_a_sweep_is_not_a_frame_without_objects(small_bag):
    assert count_frames(small_bag) == 6
    assert labels_in(small_bag) == [["human.pedestrian.adult", "vehicle.car"], []]


def test_a_test_set_has_no_ground_truth(convert, edit_table, out):
    edit_table("object_ann", lambda rows: [])
    assert convert()[0] == 0
    assert (count_frames(out / "log-a"), labels_in(out / "log-a")) == (2, [])


def test_labels_come_back_from_the_bag(nuimages, small_bag):
    written = next(iter(open_dataset(nuimages).select()[0])).labels
    with Bag(small_bag) as bag:
        read = next(bag.frames(labelled=True)).labels
    np.testing.assert_equal(vars(read), vars(written))


@pytest.mark.parametrize(("task", "kept"), [(1, ["vehicle.car"]), (2, ["human.pedestrian.adult"]), (3, [])])
def test_a_task_keeps_its_own_labels(convert, out, task, kept):
    convert("--task", str(task))
    assert labels_in(out / "log-a") == [kept, []]
    assert "made with --task" in open_data(out).description


def test_names_are_taken_as_people_type_them(convert, out):
    assert (
        convert(
            "--scenes", " LOG-A, log-a;", "--cameras", "cam_back", "--storage", "MCAP", "--split", "Mini"
        )[0]
        == 0
    )
    assert find_bags(out) == [out / "log-a"]
    with Bag(out / "log-a" / "log-a.mcap") as bag:
        assert bag.cameras == ["/cam_back/image_raw/compressed"]


def test_raw_images_hold_the_decoded_pixels(convert, nuimages, out):
    convert("--raw")
    source = next(iter(open_dataset(nuimages).select(["log-b"])[0]))
    with Bag(out / "log-b") as bag:
        (frame,) = bag.frames(labelled=True)
    assert (frame.topic, frame.message.encoding) == ("/cam_front/image_raw", "rgb8")
    assert np.abs(frame.rgb() - np.asarray(Image.open(source.path), float)).mean() < 2


def test_each_lens_has_its_model(small_bag):
    with Bag(small_bag) as bag:
        infos = {
            r.topic.name: r.message()
            for r in bag.records(["/cam_front/camera_info", "/cam_back/camera_info"])
        }
    front, back = infos["/cam_front/camera_info"], infos["/cam_back/camera_info"]
    assert (front.distortion_model, list(front.d)) == ("plumb_bob", [-0.33, 0.14, 0.0002, -0.0001, -0.03])
    assert (back.distortion_model, len(back.d)) == ("rational_polynomial", 8)


@pytest.mark.parametrize(
    "lens",
    [(-0.25, 0.06, 3e-4, 1e-4, -0.007, 4e-4), (-0.3, 0.1, 0, 0, -0.018, 0.0013), (-0.1, 0.01, 0, 0, 0, 1e-6)],
)
def test_opencv_bends_rays_as_the_six_coefficients_do(lens):
    intrinsic = ((800.0, 0.0, 810.0), (0.0, 800.0, 470.0), (0.0, 0.0, 1.0))
    x, y = np.random.default_rng(0).uniform(-2.2, 2.2, (2, 5000))
    (k1, k2, p1, p2, k3, k4), r2 = lens, x * x + y * y
    radial = 1 + k1 * r2 + k2 * r2**2 + k3 * r2**3 + k4 * r2**4
    u = 810 + 800 * (radial * x + 2 * p1 * x * y + p2 * (r2 + 2 * x * x))
    v = 470 + 800 * (radial * y + 2 * p2 * x * y + p1 * (r2 + 2 * y * y))
    inside = (u > 0) & (u < 1600) & (v > 0) & (v < 900)
    _, fitted = ros_distortion(Calibration(None, intrinsic, lens), 1600, 900)
    rays, still = np.column_stack([x, y, np.ones_like(x)]), np.zeros(3)
    pixels = cv2.projectPoints(rays, still, still, np.array(intrinsic), np.array(fitted))[0].reshape(-1, 2)
    assert np.abs(pixels - np.column_stack([u, v]))[inside].max() < 0.5


def test_a_camera_that_was_moved_gets_a_new_static_transform(convert, edit_table, out):
    edit_table(
        "calibrated_sensor", lambda rows: [*rows, rows[1] | {"token": "moved", "translation": [9, 9, 9]}]
    )
    edit_table(
        "sample_data",
        lambda rows: [r | {"calibrated_sensor_token": "moved"} if r["token"] == "d0-2" else r for r in rows],
    )
    convert("--sweeps")
    with Bag(out / "log-a") as bag:
        mounts = [
            [t.transform.translation.z for t in r.message().transforms] for r in bag.records(["/tf_static"])
        ]
    assert mounts == [[1.5, 1.5], [1.5, 9]]


def test_a_picture_listed_as_both_sweep_and_key_frame_is_one_key_frame(convert, edit_table, out):
    edit_table(
        "sample_data", lambda rows: rows + [r | {"token": "twin", "is_key_frame": False} for r in rows]
    )
    convert("--sweeps")
    assert (count_frames(out / "log-a"), len(labels_in(out / "log-a"))) == (6, 2)


def test_absent_files_are_counted_and_a_rerun_adds_them(convert, nuimages, out, tmp_path):
    shutil.move(nuimages / "sweeps", tmp_path / "later")
    status, said = convert("--sweeps")
    assert status == 0 and "3 frames converted" in said and "6 frames whose files are absent" in said
    shutil.move(tmp_path / "later", nuimages / "sweeps")
    assert "9 frames converted" in convert("--sweeps")[1]
    assert count_frames(out / "log-a") == 6


def test_a_scene_without_files_gets_no_bag(convert, nuimages, out):
    max(nuimages.glob("samples/CAM_FRONT/*")).unlink()
    assert "log-b" in convert()[1].splitlines()[-1]
    assert find_bags(out) == [out / "log-a"]
    shutil.rmtree(nuimages / "samples")
    assert "none of the 3 pictures" in convert()[1]


def test_a_truncated_picture_is_named_and_left_out(convert, nuimages, out):
    picture = min(nuimages.glob("samples/CAM_FRONT/*"))
    picture.write_bytes(picture.read_bytes()[:3000])
    status, said = convert()
    assert status == 1 and picture.name in said and "2 frames converted" in said
    assert labels_in(out / "log-a") == [[]]


def limited(limit, size, *arguments):
    """The status and error output of a command under a resource limit."""
    code = f"import resource as r, sys; r.setrlimit({limit}, ({size}, {size})); "
    code += "from ovow_perception.cli.main import main; sys.exit(main())"
    done = subprocess.run([sys.executable, "-Bc", code, *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_huge_picture_is_left_out_unread(nuimages, out):
    os.truncate(picture := min(nuimages.glob("samples/CAM_FRONT/*")), 8 << 30)
    status, said = limited(resource.RLIMIT_AS, 6 << 30, "convert", "nuimages", nuimages, "--out", out)
    assert status == 1 and f"{picture.name}: 8,192 MiB is more than" in said and "2 frames converted" in said


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
@pytest.mark.parametrize("room", [100, 40_000])
def test_a_write_that_fails_gives_one_line_and_leaves_nothing(nuimages, out, storage, room):
    arguments = "convert", "nuimages", nuimages, "--out", out, "--storage", storage, "--raw"
    status, said = limited(resource.RLIMIT_FSIZE, room, *arguments)
    assert (status, said.count("\n"), list(out.iterdir())) == (2, 1, []), said


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_no_half_bag_and_continues(convert, nuimages, out, stop):
    script = f"""
import os, signal
from pathlib import Path
from ovow_bags.convert import Conversion, Recipe
signal.signal(signal.SIGINT, signal.default_int_handler)
frames = iter(range(9))
advance = lambda _: next(frames) == 7 and os.kill(os.getpid(), {stop.value})
Conversion(Path({str(nuimages)!r}), Recipe(sweeps=True), advance=advance).write(Path({str(out)!r}))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == -stop
    assert list(out.rglob("metadata.yaml")) == [out / "log-a" / "metadata.yaml"]
    first = (out / "log-a" / "log-a.db3").stat().st_mtime_ns
    assert convert("--sweeps")[0] == 0
    assert (out / "log-a" / "log-a.db3").stat().st_mtime_ns == first
    assert sorted(out.iterdir()) == [out / "log-a", out / "log-b"] and count_frames(out / "log-b") == 3


def test_nothing_is_overwritten_unasked(convert, out):
    convert()
    status, said = convert("--task", "1")
    assert status == 2 and "other options (labels)" in said
    assert convert("--task", "1", "--overwrite")[0] == 0
    assert labels_in(out / "log-a") == [["vehicle.car"], []]
    (out / "log-a" / "metadata.yaml").unlink()
    assert convert()[0] == convert("--overwrite")[0] == 2
    assert (out / "log-a" / "log-a.db3").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--version", "v1.0-val"], "v1.0-mini"),
        (["--scenes", "log-c"], "log-a, log-b"),
        (["--cameras", "CAM_TOP"], "CAM_BACK, CAM_FRONT"),
        (["--split", "val"], "found v1.0-mini"),
        (["--task", "4"], "1, 2, 3"),
        (["--storage", "zip"], "sqlite3, mcap"),
    ],
)
def test_a_wrong_name_lists_what_was_found(convert, out, options, message):
    status, said = convert(*options)
    assert status == 2 and message in said and said.count("\n") == 1
    assert not out.exists()


def test_a_wrong_root_says_what_is_there(convert, nuimages):
    assert f"did you mean {nuimages}?" in convert(root=nuimages / "v1.0-mini")[1]
    assert f"did you mean {nuimages}?" in convert(root=nuimages.parent)[1]
    assert "holds nuimages (v1.0-mini), not nuscenes" in convert(dataset="nuscenes")[1]
    assert "not a folder" in convert(root=nuimages / "nothing")[1]
    shutil.rmtree(nuimages / "v1.0-mini")
    assert "found samples, sweeps" in convert()[1]


def test_one_of_several_versions_is_chosen_by_name_or_split(nuimages):
    shutil.copytree(nuimages / "v1.0-mini", nuimages / "v1.0-val")
    with pytest.raises(OvowError, match=r"v1\.0-mini, v1\.0-val"):
        open_dataset(nuimages)
    assert (
        open_dataset(nuimages, split="val").version
        == open_dataset(nuimages, "v1.0-val").version
        == "v1.0-val"
    )


@pytest.mark.parametrize(
    ("table", "change", "message"),
    [
        ("ego_pose", {"token": "other"}, "ego_pose.json lacks the row"),
        ("object_ann", {"category_token": "other"}, "category.json lacks the row"),
        ("calibrated_sensor", {"camera_intrinsic": []}, "no camera matrix"),
        ("sample_data", {"filename": "../photo.jpg"}, "outside the root"),
        ("sample_data", {"timestamp": -1}, "timestamp"),
        ("log", {"logfile": "../elsewhere"}, "logfile"),
    ],
)
def test_inconsistent_tables_are_refused(convert, edit_table, out, table, change, message):
    edit_table(table, lambda rows: [row | change for row in rows])
    status, said = convert()
    assert status == 2 and message in said
    assert not list(out.glob("*"))


def test_a_path_that_sqlite_would_misread_is_refused(nuimages, tmp_path):
    with pytest.raises(OvowError, match="cannot hold '#'"):
        Conversion(nuimages, Recipe()).write(tmp_path / "run#2")
    assert count_frames(Conversion(nuimages, Recipe(storage="mcap")).write(tmp_path / "run#2")[0]) == 2


def test_the_sample_by_split_with_its_absent_sweeps(convert, data, out):
    status, said = convert(
        "--split",
        "mini_val",
        "--cameras",
        "CAM_FRONT",
        "--sweeps",
        root=data / "nuscenes",
        dataset="nuscenes",
    )
    assert status == 0 and "41 frames converted" in said and "files are absent" in said
    assert find_bags(out) == [out / "scene-0916"]


def test_converting_imports_no_torch_and_no_ros(nuimages, out):
    script = "import sys; from ovow_perception.cli.main import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", script, "convert", "nuimages", nuimages, "--out", out]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "rosbags" in loaded and not loaded & {"torch", "rclpy", "nuscenes"}

"""Finding inputs, and streaming their frames through a network."""

import os
import threading
from contextlib import closing

import pytest

from ovow_bags.errors import FrameError
from ovow_perception.frames.sources import find_sources
from ovow_perception.frames.stream import through


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


def pictures(*inputs):
    return [str(source.picture) for source in find_sources(inputs, [])]


def test_folders_that_link_to_each_other_are_walked_once(tmp_path):
    touch(tmp_path, "a/1.jpg", "b/2.jpg")
    (tmp_path / "a/next").symlink_to("../b")
    (tmp_path / "b/back").symlink_to("../a")
    assert pictures(tmp_path / "a") == ["1", "next/2"]


def test_a_video_does_not_draw_over_the_frames_that_were_taken_from_it(tmp_path):
    touch(tmp_path, "clip.mp4", "clip/000000.png", "other.jpg", "other/a.jpg")
    assert pictures(tmp_path) == ["clip/000000", "clip-2", "other/a", "other"]


def test_equal_names_are_numbered_around_those_that_are_taken(tmp_path):
    touch(tmp_path, "a-3.jpg", "a.bmp", "a.jpg", "a.png", "A.tif")
    assert pictures(tmp_path) == ["A", "a-3", "a-2", "a-4", "a-5"]


@pytest.mark.parametrize("name", ["huge.jpg", "huge.dat"])
def test_a_huge_file_is_refused_by_its_size(tmp_path, name):
    touch(tmp_path, name)
    os.truncate(tmp_path / name, 600 << 20)
    [[error]] = find_sources([tmp_path / name], [])
    assert f"{name}: 600 MiB is more than a picture's limit" in str(error)


@pytest.mark.parametrize(
    "name", ["b.bag.active", "b.MCAP.gz", "b.db3.zstd", "b.bag.tar.xz", "b.h264", "b.MTS"]
)
def test_a_recording_that_cannot_be_read_is_named_in_its_folder(tmp_path, name):
    touch(tmp_path, "a.jpg", name, "b.bag.md5", "notes.txt")
    _, [error] = find_sources([tmp_path], [])
    assert isinstance(error, FrameError) and name in str(error)


def test_a_broken_frame_keeps_its_place():
    broken, batches = FrameError("broken"), []

    def network(images):
        batches.append(images)
        return (10 * image for image in images)

    assert list(through(network, [1, broken, 2, 3, 4], 3)) == [(1, 10), broken, (2, 20), (3, 30), (4, 40)]
    assert batches == [[1, 2], [3, 4]]


@pytest.mark.parametrize("fails", [False, True])
def test_reading_stays_two_batches_ahead_and_ends_on_its_own_thread(fails):
    read, closed, third, threads = [], [], threading.Event(), threading.active_count()

    class Endless:
        def __iter__(self):
            try:
                while True:
                    read.append(threading.current_thread())
                    if len(read) == 3:
                        third.set()
                    yield len(read)
            finally:
                closed.append(threading.current_thread())

    def network(images):
        if fails and images[0] == 2:
            raise RuntimeError("NaN")
        return iter(images)

    with closing(through(network, Endless(), 1)) as stream:
        assert next(stream)[1] == 1
        assert third.wait(60)
        if fails:
            with pytest.raises(RuntimeError, match="NaN"):
                next(stream)
    assert read == closed * 3
    assert threading.active_count() == threads

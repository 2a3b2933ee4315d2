"""The page in a real browser, up to a learned class that a real node publishes."""

import json
import os
import shlex
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright
from reviewing import discovered, serving, yard

from ovow_perception.discovery import decisions

MARKUP, FORMULA = "<b>x</b>", "=1+1"
PATIENCE_S = 120
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not BROWSER, reason="no browser: install chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # No flag stops Chromium from checking for an IPv6 route, by a UDP connect that sends nothing.
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=BROWSER, args=[no_lookups])


@pytest.fixture
def folder(tmp_path_factory):
    return discovered(tmp_path_factory, "it's a #1: $(drive)")


@pytest.fixture
def server(folder):
    with serving(folder.path) as server:
        yield server


@pytest.fixture
def page(browser, server):
    problems = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(server.url) or problems.append(sent.url))
        page.goto(server.url)
        press(page)
        yield page
    assert not problems


def press(page, *keys):
    """As fast as they go, and then waits until the page has done them all."""
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def name(page, text, key="n"):
    page.keyboard.press(key)
    page.keyboard.type(text)
    press(page, "Enter")


def verdicts(folder):
    return [(group.state, group.name) for group in folder.groups() if group.state != "open"]


def test_every_decision_and_its_undoing_by_keyboard(page, folder):
    before = first, second, *_ = folder.groups()
    crops = [crop.id for crop in folder.crops(first.id)]
    press(page, "End", "Shift+ArrowLeft", "x")
    assert {crop.id for crop in folder.crops(0)} == set(crops[-2:])
    chosen = folder.crops(first.id)[0].id
    page.locator("#crops .tick").first.click()
    press(page, "s")
    assert folder.group(folder.crop(chosen).group).crops == 1
    press(page, "u", "u")
    assert folder.groups() == before

    press(page, "m", "j", "m")
    assert folder.group(second.id).crops == first.crops + second.crops
    press(page, "Control+z")
    assert folder.groups() == before

    page.locator("#groups li").first.click()
    press(page, "1", "b")
    name(page, "TRUCK", "a")
    assert verdicts(folder) == [
        ("named", first.suggestions[0].name),
        ("background", None),
        ("known", "truck"),
    ]
    expect(page.get_by_role("status")).to_contain_text("Saved: added group")
    press(page, "f")
    expect(page.locator("#groups li")).to_have_count(len(before) - 3)
    press(page, "f", "r")
    assert verdicts(folder) == [("background", None), ("known", "truck")]
    page.reload()
    press(page)
    press(page, "u", "u", "u", "u")
    assert folder.groups() == before
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()


def test_groups_beyond_the_first_page(page, folder):
    for crop in range(1, 46):
        decisions.split(folder, [crop])
    groups = folder.groups(limit=100)
    page.reload()
    press(page)
    press(page, *"j" * 39, "b", "b", "K")
    assert [folder.group(group.id).state for group in groups[38:42]] == ["open", *["background"] * 2, "open"]
    press(page, "u")
    expect(page.locator("#groups .current")).to_contain_text(f"#{groups[40].id}")
    expect(page.locator("#group-pager")).to_contain_text(f"41 to {len(groups)}")


def test_a_page_decides_on_nothing_that_it_has_not_shown(page, folder):
    def refused(key):
        before = folder.history()
        press(page, key)
        expect(page.get_by_role("alert")).to_contain_text("has changed")
        press(page, "Escape")
        return folder.history() == before

    first, second, third = (group.id for group in folder.groups(limit=3))
    decisions.background(folder, third)  # as another tab would
    press(page, "x")
    assert len(folder.history()) == 2
    decisions.reopen(folder, third)
    assert refused("u")
    decisions.name(folder, first, "cat")
    assert refused("b")
    expect(page.locator("#title")).to_contain_text("new class")
    decisions.undo(folder)
    assert refused("b")
    decisions.merge(folder, [first, second])
    assert refused("j")
    expect(page.locator("#crops li")).to_have_count(folder.group(first).crops)


def test_a_click_shows_the_whole_frame_with_the_box(page, folder):
    crop = folder.crops(folder.groups()[0].id)[3]
    page.locator("#crops li").nth(2).click()
    press(page, "ArrowRight")
    frame, box = (page.locator(f"#frame {tag}").bounding_box() for tag in ("image", "rect"))
    assert (box["x"] - frame["x"]) / frame["width"] * crop.width == pytest.approx(crop.box[0], abs=4)
    assert box["height"] / frame["height"] * crop.height == pytest.approx(crop.box[3] - crop.box[1], abs=8)
    assert page.locator("#frame image").get_attribute("href").startswith(f"/frames/{crop.frame}.jpg")
    expect(page.locator("#caption")).to_contain_text(crop.source)
    press(page, "b", "Escape")
    assert not folder.history()
    press(page, "?")
    expect(page.locator("#help")).to_contain_text("Mark as background")


def test_a_failed_save_shows_and_keeps_what_was_typed(page, folder, server):
    name(page, "unknown")
    expect(page.get_by_role("alert")).to_contain_text("reserved")
    expect(page.locator("#name")).to_have_value("unknown")
    server.kill()
    server.wait()
    press(page, "b")
    expect(page.get_by_role("status")).to_have_text("Not saved")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    with serving(folder.path, port=server.port):
        press(page, "b")
        expect(page.get_by_role("alert")).to_be_hidden()
    assert folder.groups()[0].state == "background"


@pytest.fixture
def probe():
    rclpy = pytest.importorskip("rclpy")
    from ovow_perception.ros.isolation import private_domain

    with private_domain():
        rclpy.init(args=[], signal_handler_options=rclpy.signals.SignalHandlerOptions.NO)
        yield rclpy.create_node(f"review_probe_{os.getpid()}")
        rclpy.shutdown()


def carry_out(command, probe):
    """With `ros2` if there is one. The ROS wheels have none, so there its request is made from the words."""
    from rcl_interfaces.msg import Parameter
    from rcl_interfaces.srv import SetParameters

    if shutil.which("ros2"):
        command = command.replace(" set ", " set --no-daemon --spin-time 5 ", 1)
        assert "successful" in subprocess.check_output(command, shell=True, text=True)
        return
    from node_client import call
    from rclpy.parameter import get_parameter_value

    *verb, node, parameter, value = shlex.split(command)
    assert verb == ["ros2", "param", "set"]
    change = Parameter(name=parameter, value=get_parameter_value(value))
    request = SetParameters.Request(parameters=[change])
    [result] = call(probe, SetParameters, f"{node}/set_parameters", request).results
    assert result.successful, result.reason


def test_from_the_page_to_a_class_that_the_running_node_publishes(page, folder, probe):
    from sensor_msgs.msg import Image
    from vision_msgs.msg import Detection2DArray

    from ovow_perception.messages import from_message
    from ovow_perception.ros import client

    answers, image = [], client.raw_image(yard(99))
    probe.create_subscription(Detection2DArray, "/detections", answers.append, 10)
    camera = probe.create_publisher(Image, "/image_raw", 10)

    def published():
        image.header.stamp.sec += 1
        for _ in range(PATIENCE_S):  # the node may not have discovered the camera yet
            camera.publish(image)
            if client.spin_until(
                probe, lambda: answers and answers[-1].header.stamp == image.header.stamp, 1
            ):
                return from_message(answers[-1]).label.tolist()
        pytest.fail("the node does not answer")

    with client.started(
        client.DETECTOR_NODE, "--ros-args", "-p", "no_tracks:=true", "-p", "max_latency:=1e12"
    ):
        assert set(published()) == {"unknown"}
        for guess, text in ("cat?", MARKUP), ("cup?", FORMULA):
            page.locator("#groups li", has_text=guess).first.click()
            press(page)
            name(page, text)
            expect(page.locator("#groups bdi").get_by_text(text, exact=True)).to_be_visible()
        press(page, "L")
        expect(page.locator("#result code")).to_be_visible(timeout=1000 * PATIENCE_S)
        for text in MARKUP, FORMULA:
            expect(page.get_by_role("cell", name=text, exact=True)).to_be_visible()
        assert not page.locator("b", has_text="x").count()
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        carry_out(page.evaluate("navigator.clipboard.readText()"), probe)
        labels = published()
        assert labels.count(MARKUP) >= 2
        assert labels.count(FORMULA) >= 2

    press(page, "Escape")
    press(page, "E")
    exported = folder.path / page.locator("#result code").inner_text() / "annotations/instances_train.json"
    assert {category["name"] for category in json.loads(exported.read_text())["categories"]} == {
        MARKUP,
        FORMULA,
    }

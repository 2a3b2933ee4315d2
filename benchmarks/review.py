"""Times the review page in Chromium, on a copy of a review folder that is grown to 100,000 crops.

python benchmarks/review.py FOLDER
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from playwright.sync_api import sync_playwright

from ovow_perception.core.arrays import unit
from ovow_perception.discovery.folder import Folder, packed, unpacked
from ovow_perception.discovery.grouping import regroup

CROPS, KINDS, RUNS = 100_000, 5000, 7
SHOWN = "document.body.ariaBusy === 'false' && [...document.images].every((image) => image.naturalWidth)"


def grow(folder):
    """Real crops and pictures under invented embeddings: a few huge groups and thousands of small ones."""
    random = np.random.default_rng(0)
    with folder.writing() as db:
        ids, blobs = zip(*db.execute("SELECT * FROM embeddings"), strict=True)
        real, new = unpacked(blobs), range(max(ids) + 1, max(ids) + 1 + CROPS - len(ids))
        kinds = unit(random.normal(size=(KINDS, real.shape[1])))
        for id, kind in zip(new, random.zipf(1.2, len(new)) % KINDS, strict=True):
            pair = id, ids[kind % len(ids)]
            db.execute(
                """INSERT INTO crops (id, frame, object, x1, y1, x2, y2, score, nearest, weight)
                SELECT ?1, frame, ?1, x1, y1, x2, y2, score, nearest, weight FROM crops WHERE id = ?2""",
                pair,
            )
            db.execute("INSERT INTO thumbnails SELECT ?, jpeg FROM thumbnails WHERE crop = ?", pair)
            vector = unit(kinds[kind] + 0.3 * unit(random.normal(size=real.shape[1])))
            db.execute("INSERT INTO embeddings VALUES (?, ?)", [id, packed(vector)])
    regroup(folder)


def timed(page, act):
    """Seconds until every picture has loaded and the page is painted."""
    start = time.perf_counter()
    act()
    page.wait_for_function(SHOWN)
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return time.perf_counter() - start


def visit(browser, url):
    with browser.new_context(viewport={"width": 1920, "height": 1080}, bypass_csp=True) as context:
        page = context.new_page()
        times = {"open the page, nothing cached": timed(page, lambda: page.goto(url))}
        keys = {"next group": "j", "a verdict": "b", "undo": "u", "remove a crop": "x", "undo that": "u"}
        return times | {what: timed(page, lambda k=key: page.keyboard.press(k)) for what, key in keys.items()}


with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    folder = Folder(shutil.copytree(sys.argv[1], Path(scratch, "review")))
    if folder.counts()["crops"] < CROPS:
        grow(folder)
    counts, largest = folder.counts(), [group.crops for group in folder.groups(limit=2)]
    print(f"{counts['crops']} crops in {counts['groups']} groups, the first two with {largest}")
    command = Path(sys.executable).with_name("ovow"), "review", folder.path, "--port", "0"
    no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[no_lookups])
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[1]
            print(f"the server starts in {time.perf_counter() - started:.2f} s")
            runs = [visit(browser, url) for _ in range(RUNS)]
        finally:
            server.terminate()
for what in runs[0]:
    seconds = [run[what] for run in runs]
    print(f"{what:32} median {median(seconds):.2f} s, slowest {max(seconds):.2f} s")

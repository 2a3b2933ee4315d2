"""`ovow fit`, on small made-up data and on weights that ovow was not tuned on."""

import json

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from ovow_perception import Detector, OvowError
from ovow_perception.cli.main import main
from ovow_perception.core.fitted import shipped
from ovow_perception.fitting import cues, network
from ovow_perception.fitting.staging import staged
from ovow_perception.fitting.streets import read_streets
from ovow_perception.ground.layout import OBSTACLE, OTHER, PERSON, ROAD, VEHICLE
from ovow_perception.openworld.loading import open_classes
from ovow_perception.options import Options
from ovow_perception.runtimes.self_check import scene


def street(seed):
    """A mottled scene above a plain road."""
    image = scene(480, 270, seed)
    image[140:] = np.random.default_rng(seed).integers(95, 110, (130, 480, 1))
    return image


@pytest.fixture
def streets(tmp_path):
    for folder in "images", "labels":
        (tmp_path / "streets" / folder).mkdir(parents=True)
    for seed in range(3):
        Image.fromarray(street(seed)).save(tmp_path / "streets" / "images" / f"{seed}.jpg")
        mask = np.repeat(np.uint8([0, 1]), [140 * 480, 130 * 480]).reshape(270, 480)
        Image.fromarray(mask).convert("LP"[seed % 2]).save(tmp_path / "streets" / "labels" / f"{seed}.png")
    return tmp_path / "streets"


def photographs(folder, detector):
    """A COCO file whose objects are some of the detector's own boxes, since its weights are random."""
    folder.mkdir()
    images, objects = [], []
    for index, found in enumerate(detector.candidates([street(seed) for seed in range(8)])):
        cv2.imwrite(str(folder / f"{index}.png"), street(index)[..., ::-1])
        images.append({"id": index, "file_name": f"{index}.png", "width": 480, "height": 270})
        large = found.xyxy[(found.xyxy[:, 2:] - found.xyxy[:, :2]).min(1) > 4]
        for row, (left, top, right, bottom) in enumerate(large[:: len(large) // 6][:6].tolist()):
            objects.append(
                {"image_id": index, "category_id": row % 3, "bbox": [left, top, right - left, bottom - top]}
            )
    categories = [{"id": id, "name": name} for id, name in enumerate(["car", "cone", "dog"])]
    (folder / "a.json").write_text(
        json.dumps({"images": images, "annotations": objects, "categories": categories})
    )
    return folder / "a.json"


def test_a_ground_head_is_fitted_on_a_teams_own_masks(streets, tmp_path, capsys):
    command = ["fit", "ground", f"--streets={streets}", "--pictures=16", f"--out={tmp_path / 'own'}"]
    assert main(command) == 2 and "--mask-ids" in capsys.readouterr().err
    assert main([*command, "--mask-ids=other,verge"]) == 2 and "shows road" in capsys.readouterr().err
    (tmp_path / "own" / ".partial-of-a-killed-run").mkdir(parents=True)
    assert main([*command, "--mask-ids=Other, road"]) == 0
    assert main([*command, "--mask-ids=other,road"]) == 2 and "--overwrite" in capsys.readouterr().err
    own = Detector(fitted=tmp_path / "own", runtime="torch", device="cpu")
    [seen] = own.candidates([street(9)])
    kinds = seen.ground.argmax(2)
    assert (kinds[-80:] == ROAD).mean() > 0.9 and (kinds[:80] == OTHER).mean() > 0.7
    assert own.ground.head == tmp_path / "own" / "ground.safetensors"
    own.ground.head.write_bytes(b"cut short")
    with pytest.raises(OvowError, match="not as `ovow fit` wrote it"):
        Detector(fitted=tmp_path / "own")


@pytest.mark.parametrize("kind", ["owlv2", "yolo-world"])
def test_other_weights_get_both_looks_and_then_best(kind, options, opened, tmp_path, monkeypatch):
    monkeypatch.setattr(cues, "learn", lambda detector, _: detector.classes)  # tested elsewhere, and slow
    given = options(kind) | {"runtime": "torch", "device": "cpu", "classes": "car,", "detail": "standard"}
    untuned = Detector(**given)
    [seen] = untuned.candidates([street(0)], (), [True])
    assert untuned.classes.method == "base" and seen.view.max() == 1 and len(untuned.head(seen, 0))

    data = photographs(tmp_path / "photos", opened(kind))
    flags = [f"--{name}={value}" for name, value in given.items() if name != "detail"]
    flags += [f"--photos={data}", f"--out={tmp_path / 'own'}"]
    assert main(["fit", "cues", *flags]) == 0
    assert main(["fit", "score", f"--labelled={data}", "--overwrite", *flags]) == 0
    tuned = Detector(**given, fitted=tmp_path / "own")
    assert tuned.classes.method == "best" and len(tuned.with_min_score(0)(street(0)))
    assert tuned.classes.fitted.cues != shipped().cues and tuned.classes.fitted.score != shipped().score
    with pytest.raises(OvowError, match="fitted on other weights"):
        Detector(fitted=tmp_path / "own")


def test_the_network_is_fitted_without_labels(detector, tmp_path, monkeypatch):
    monkeypatch.setattr(network, "PICTURES", 2)
    monkeypatch.setattr(network, "STEPS", 20)
    data = photographs(tmp_path / "photos", detector)
    assert main(["fit", "network", f"--photos={data}", f"--out={tmp_path / 'own'}"]) == 0
    own, _ = open_classes(Options(fitted=tmp_path / "own"))
    assert own.revision != detector.backbone.revision
    pixels = torch.from_numpy(own.prepare(street(0)))[None]
    assert own.int8_graph(8)(pixels)[1].isfinite().all(2).sum() == 255


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("grund", "did you mean 'ground'"),
        ("score", "needs --labelled"),
        ("ground --streets=.", "images and labels"),
    ],
)
def test_what_is_missing_is_named(words, message, tmp_path, capsys):
    assert main(["fit", *words.split(), f"--out={tmp_path / 'own'}"]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "own").exists()


def test_a_folder_of_the_users_own_is_never_written_to(streets, capsys):
    assert (
        main(
            [
                "fit",
                "ground",
                f"--streets={streets}",
                "--mask-ids=other,road",
                f"--out={streets}",
                "--overwrite",
            ]
        )
        == 2
    )
    assert "was not made by" in capsys.readouterr().err


def test_what_is_pasted_is_labelled_and_marks_stay_road(streets):
    image, kinds = read_streets(streets, "other,road")[0].read()
    sprites = {kind: [] for kind in (OBSTACLE, PERSON, VEHICLE)}
    masks = [staged(image, kinds, sprites, np.random.default_rng(seed))[1] for seed in range(30)]
    assert 0.5 < np.mean([(mask == OBSTACLE).any() for mask in masks]) < 1
    assert not np.isin(masks, [PERSON, VEHICLE]).any() and (np.array(masks) == ROAD).mean() > 0.25

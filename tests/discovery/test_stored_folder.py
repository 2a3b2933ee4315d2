import shutil
from pathlib import Path

from invented import harvest

from ovow_bags.encodings import decode
from ovow_perception.discovery import decisions
from ovow_perception.discovery.folder import REMOVED, Folder
from ovow_perception.discovery.gathering import take_in
from ovow_perception.discovery.records import Crop


def test_a_folder_of_format_1_opens_whole(tmp_path):
    """The folder is never remade: every release must go on reading it."""
    folder = Folder(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy"))
    assert folder.classes.names == ("car", "Cône")
    assert folder.detector_options == {"detail": "fast", "restore": "never"}
    assert [(g.id, g.state, g.name, g.crops, g.suggestions[0].name) for g in folder.groups()] == [
        (2, "known", "Cône", 6, "dog"),
        (1, "named", "<b>Bin</b>", 5, "bin"),
        (3, "background", None, 4, "box"),
        (4, "open", None, 4, "Cône"),
    ]
    where = 1, 32, 24, "drive.mcap", "/front/image_raw", 0
    assert folder.crop(4) == Crop(4, 1, 4, (3, 2, 11, 12), 0.5, "car", 10, *where)
    assert decode(folder.picture(2)).mean() == 5 and decode(folder.thumbnails([4])[4]).shape == (24, 32, 3)
    assert folder.embeddings([folder.crop(4), folder.crop(5)]).argmax(1).tolist() == [0, 1]
    assert [crop.id for crop in folder.crops(REMOVED)] == [1]
    with folder.reading() as db:
        assert db.execute("SELECT * FROM pieces").fetchall()[1] == ("drive", 1, "/front/image_raw")

    take_in(folder, [harvest(1, [0]), harvest(2, [4])])
    undone = [decisions.undo(folder).summary for _ in range(6)]
    assert (undone[0], undone[-1]) == ("merged 5 into group 4", "named group 1 <b>Bin</b>")
    assert [(g.state, g.crops) for g in folder.groups()] == [("open", count) for count in (8, 6, 4, 2, 1)]

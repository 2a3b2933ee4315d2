import pytest

from ovow_perception.cli.main import main


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("detct a.jpg", "detect"),
        ("detect a.jpg --ot found", "--out"),
        ("detect a.jpg --out found --min_score=0.3", "--min-score"),
        ("learn data --Add cone --out a.safetensors", "--add"),
        ("convert nuscene root --out bags", "nuscenes"),
    ],
)
def test_one_line_suggests_the_right_word(capsys, typed, meant):
    with pytest.raises(SystemExit, match="2"):
        main(typed.split())
    (line,) = capsys.readouterr().err.splitlines()
    assert f"did you mean '{meant}'?" in line


def test_a_shortened_option_and_an_input_with_dashes_still_pass(capsys, tmp_path):
    assert main(["detect", "--out", str(tmp_path), "--min-s", "0.3", "--", "--gone.jpg"]) == 2
    assert "--gone.jpg" in (said := capsys.readouterr().err) and "unknown option" not in said

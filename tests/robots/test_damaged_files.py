"""Whatever has happened to a file, it gives our own error or something that can be used."""

import json
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from hal.bodies import BODIES
from hal.errors import UserError
from hal.readings import Interpreter, Reading, nominal
from tools.cli import swarmloop
from tools.robots.calibration_file import load_calibration, save_calibration
from tools.robots.fleet import load_fleet

BODY = BODIES["epuck2"]
FLEET = b"""format = 1
[[robot]]
name = "red"
uri = "epuck+tcp://127.0.0.1:1000?timeout_ms=500"
start = [0.3, 1.0, 0]
tracker = 7
[[robot]]
name = "blue"
uri = "khepera:///dev/absent?baud=9600"
"""
PIECES = b"", b"9" * 400, b"1e999", b"nan", b"-", b"[", b"]", b'"', b"\\u0000", b"%00", b"../", b"null", b"\xff" * 8
EDITS = st.lists(
    st.tuples(st.integers(0, 10**6), st.integers(0, 4), st.sampled_from(PIECES) | st.binary(max_size=3)),
    min_size=1,
    max_size=3,
)


def edited(content, edits):
    for place, length, piece in edits:
        at = place * 7919 % len(content)
        content = content[:at] + piece + content[at + length :]
    return content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    save_calibration(folder / "sound.json", BODY, nominal(BODY))
    deploy = ["deploy", "avoider", "--robot", "sim://epuck2", "--seconds", "0.2", "--record", folder / "sound.mcap"]
    subprocess.run([sys.executable, "-P", "-m", "tools", *deploy], check=True, capture_output=True)
    return folder


@settings(max_examples=300)
@given(EDITS)
def test_a_damaged_calibration_is_refused_or_gives_finite_senses(folder, edits):
    (path := folder / "c.json").write_bytes(edited((folder / "sound.json").read_bytes(), edits))
    try:
        calibration = load_calibration(path, BODY)
    except UserError:
        return
    senses = Interpreter(BODY, calibration).senses(Reading([0, 50, 100, 500, 1000, 2000, 3000, 4095]), set())
    assert (np.isfinite(senses.proximity) & (senses.proximity >= 0)).all()


@settings(max_examples=300)
@given(EDITS)
def test_a_damaged_fleet_is_refused_or_keeps_its_calibrations_in_their_folder(folder, edits):
    (path := folder / "lab.toml").write_bytes(edited(FLEET, edits))
    try:
        members = load_fleet(path)
    except UserError:
        return
    for member in members:
        assert member.calibration.parent == folder / "lab.calibration"
        assert np.isfinite(member.start or 0).all()


@settings(max_examples=300)
@given(EDITS, st.booleans())
def test_a_damaged_recording_is_refused_or_replayed(folder, edits, same_length):
    edits = [(place, len(piece) if same_length else length, piece) for place, length, piece in edits]
    (path := folder / "r.mcap").write_bytes(edited((folder / "sound.mcap").read_bytes(), edits))
    done = CliRunner().invoke(swarmloop, ["replay", str(path), "--json"], catch_exceptions=False)
    assert done.stderr.startswith("Error: ") if done.exit_code == 2 else json.loads(done.stdout)["steps"] <= 2

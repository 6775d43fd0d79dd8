"""What the page shows is so: one moment at a time, the same whichever way it was reached."""

import re
import signal
from pathlib import Path

import numpy as np
import pytest
from browsing import ENDLESS, arena, pause, pixel_of, robots, saved_gif, select, tick, until, visit, wind
from PIL import ImageColor
from playwright.sync_api import expect

import swarmloop as api
from tools.core.picture import PALETTE

EXAMPLES = Path(__file__).parents[2] / "examples"
SHORT_LIVES = {"evolution.life_ticks": 100, "evolution.egg_ticks": 30}
FLAGS = [word for key, value in SHORT_LIVES.items() for word in ("--set", f"{key}={value}")]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return api.run("monee-epuck", ticks=2000, settings=SHORT_LIVES, out=tmp_path_factory.mktemp("run")).folder


def facts(page):
    """The tick, and all that the panels list as facts."""
    at, rows = arena(
        page, "[arena.frame.tick, arena.frame.panels.flatMap((panel) => panel.bars ? [] : panel.facts ?? [])]"
    )
    return at, dict(rows)


def test_a_live_frame_and_its_panels_are_one_moment_in_every_tab(launch, page, other_page, tmp_path):
    url = launch("run", "monee-epuck", *ENDLESS, *FLAGS, "--watch")[1]
    visit(page, url)
    visit(other_page, url)
    pause(page)
    select(page, 3)
    page.select_option("#speed", label="full speed")
    page.click("#pause")
    until(page, "arena.frame.tick > 5000")
    shown = [facts(page)]
    rest = pause(page)
    page.click("#step")
    until(page, f"arena.frame.tick != {rest}")
    assert pause(page) == pause(other_page) == rest + 1
    shown.append(facts(page))
    expect(other_page.locator("#panels")).not_to_contain_text("Robot")

    for at, about in shown:
        run = api.run("monee-epuck", ticks=at + 1, settings=SHORT_LIVES, out=tmp_path / str(at), report=False)
        with np.load(run.folder / "checkpoint.npz") as state:
            assert about["genome"].startswith(f"{state['genome'][3]},")
            assert about["ticks left"] == f"{state['timer'][3]:.0f}"


def test_a_paused_page_that_is_opened_again_shows_where_the_run_is(launch, page):
    process, url = launch("run", "monee-epuck", *ENDLESS, "--watch", "--out", "run")
    visit(page, url)
    left_at = pause(page)
    page.goto("about:blank")
    page.wait_for_timeout(3000)
    visit(page, url)
    assert (found_at := tick(page)) > left_at
    assert pause(page) == found_at

    process.terminate()
    process.wait(60)
    expect(page.locator("#notice")).to_contain_text("interrupted. Add --resume to the same command to carry on in run.")
    expect(page.locator("#mode")).to_have_text("not connected")


def test_a_tick_looks_the_same_however_it_was_reached(launch, page, folder):
    def look():
        expect(page.locator("#tick")).to_contain_text("tick 1,000 of")
        return arena(page, "JSON.stringify(arena.frame)")

    visit(page, launch("view", folder)[1])
    pause(page)
    wind(page, 1000)
    by_slider = look()
    assert arena(page, "arena.frame.layers.find((layer) => layer.name == 'trails').points.shape") == [20, 41, 2]
    for start, key in ((999, "ArrowRight"), (1001, "ArrowLeft")):
        wind(page, start)
        page.keyboard.press(key)
        assert look() == by_slider


def test_the_gif_is_what_is_in_view(launch, page, downloads, folder):
    def has(pixels, colour):
        return (abs(pixels - ImageColor.getrgb(colour)).max(axis=-1) < 30).any()

    visit(page, launch("view", folder)[1])
    pause(page)
    wind(page, 1999)
    select(page, 5)
    page.click("#follow")
    page.mouse.move(*pixel_of(page, *robots(page)[5, :2]))
    page.mouse.wheel(0, -300)
    page.click("#legend >> text=red pucks")
    with saved_gif(page, downloads) as gif:
        assert gif.n_frames == 100
        for index in (0, 50, 99):
            gif.seek(index)
            pixels, (x, y) = np.array(gif.convert("RGB"), int), (gif.width // 2, gif.height // 2)
            middle = pixels[y - 4 : y + 5, x - 4 : x + 5]
            assert has(middle, PALETTE["robot"]) or has(middle, PALETTE["egg"])
            assert has(pixels[y - 30 : y + 30, x - 30 : x + 30], PALETTE["text"])  # the ring
            greenest, reddest = ((pixels[..., one] - pixels[..., 1 - one]).max() for one in (1, 0))
            assert greenest > 80 > reddest


def test_a_run_that_ends_stays_on_its_last_tick_and_gives_its_result(launch, page):
    visit(page, launch("run", "monee-epuck", "--ticks", 3000, "--watch")[1])
    page.select_option("#speed", label="full speed")
    expect(page.locator("#result")).to_contain_text("20 robots ran 3,000 ticks")
    expect(page.locator("#pause")).to_have_text("Replay")
    page.keyboard.press("ArrowRight")
    assert pause(page) == 2999
    with page.expect_popup() as opened:
        page.click("#report")
    expect(opened.value.locator("h1")).to_have_text("monee-epuck, seed 1")
    assert opened.value.locator("img").first.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100

    wind(page, 2990)
    page.click("#pause")
    expect(page.locator("#pause")).to_have_text("Replay")
    assert tick(page) == 2999
    page.click("#pause")
    until(page, "arena.frame.tick < 2000")


def test_a_run_that_fails_says_why(launch, page, tmp_path):
    (tmp_path / "late.py").write_text(
        "import swarmloop\n"
        "class Late(swarmloop.Controller):\n"
        "    steps = 0\n"
        "    def step(self, senses):\n"
        "        self.steps += 1\n"
        "        return 0.01, 0.01 / (self.steps < 40)\n"
    )
    process, url = launch("run", "monee-epuck", "--plugin", "late.py", "--watch")
    visit(page, url)
    assert process.wait(60) == 2
    expect(page.locator("#notice")).to_contain_text(re.compile("has failed: .*ZeroDivisionError", re.S))


def test_the_inspector_claims_nothing_that_is_not_so(swarmloop, launch, page, folder):
    visit(page, launch("view", folder)[1])
    pause(page)
    wind(page, 1000)
    select(page, int(robots(page)[:, 3].argmax()))
    about = facts(page)[1]
    assert about["is"] == "an egg"
    assert about["genome"].endswith(f"in this robot's life {int(about['genome'].split(',')[0]) // 20 + 1}")
    assert arena(page, "[...arena.frame.panels.find((panel) => panel.network).network.outputs]") == [0, 0]

    wander = EXAMPLES / "wander.toml", "--plugin", EXAMPLES / "wander.py"
    visit(page, launch("run", *wander, *ENDLESS, "--watch")[1])
    pause(page)
    select(page, 0)
    assert not {"genome", "parent", "ticks left"} & set(facts(page)[1])


def test_a_reward_is_called_by_its_name(launch, page):
    visit(page, launch("run", EXAMPLES / "nest.toml", "--plugin", EXAMPLES / "nest.py", "--watch")[1])
    expect(page.locator("#plots")).to_contain_text("in_nest credits per 1,000 ticks")
    assert "puck" not in page.inner_text("body").lower()


def test_a_killed_command_leaves_no_robot_looking_well(launch, page):
    uri = launch("emulate", "epuck2-asercom2")[1]
    process, url = launch("run", "monee-epuck", *ENDLESS, "--set", "robots.count=1", "--robot", uri, "--watch")
    visit(page, url)
    expect(page.locator("#links")).to_contain_text("Hz")
    process.send_signal(signal.SIGSTOP)
    try:
        expect(page.locator("#alarms")).to_contain_text("check that they stand still")
    finally:
        process.send_signal(signal.SIGCONT)
    expect(page.locator("#alarms")).to_be_empty()
    process.kill()
    expect(page.locator("#alarms")).to_contain_text("check that they stand still")
    expect(page.locator("#links")).not_to_contain_text("Hz")
    expect(page.locator("#stop")).to_contain_text("Try to stop")
    assert page.locator("#alarms").bounding_box()["y"] == 0


def test_a_robot_that_pushes_against_a_real_wall_is_shown_as_blocked(launch, page, tmp_path):
    (tmp_path / "cell.toml").write_text("arena = { width = 0.1, height = 0.1 }\nrobots.count = 1\ntasks = {}")
    (tmp_path / "ram.py").write_text(
        "import swarmloop\nclass Ram(swarmloop.Controller):\n    def step(self, senses): return 0.05, 0.05\n"
    )
    robot = "--robot", launch("emulate", "epuck2-asercom2", "--arena", "cell.toml")[1], "--set", "robots.count=1"
    visit(page, launch("run", "monee-epuck", *ENDLESS, *robot, "--plugin", "ram.py", "--watch")[1])
    expect(page.locator("#links .failing")).to_contain_text("it is blocked")
    page.click("#stop")
    expect(page.locator("#links .link:not(.failing)")).to_contain_text("stopped")

"""The AirSim engine against the stand-in server, with the faults that users report."""

import json
import socket
import threading
from contextlib import closing

import numpy as np
import pytest

from landbench.cli.main import main
from landbench.core.errors import InputError
from landbench.core.frames import Window
from landbench.core.geometry import euler_to_matrix
from landbench.core.pad import Pad
from landbench.core.truth import BodyState
from landbench.perception.pose.locate import locate_pad
from landbench.scenarios.compose import trial_settings
from landbench.scenarios.stage import Stage
from landbench.scenarios.trial import fly
from landbench.sim.render.airsim.client import FOG, Client
from landbench.sim.render.airsim.stand_in import Habits, StandIn
from landbench.sim.render.airsim.stand_in_level import POND_M
from landbench.sim.render.settings import RendererSettings

SMALL = [f"cameras.{band}.{side}" for band in ("rgb", "ir") for side in ("width=240", "height=180")]
DIALECTS = ["airsim", "colosseum", "cosys"]


@pytest.fixture
def serve():
    servers = []

    def start(dialect="airsim", **habits):
        server = StandIn(Habits(dialect, **{"width": 280, "height": 210} | habits))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def overrides(server, *more):
    port = server.server_address[1]
    return [
        "renderer=airsim",
        f"renderer.port={port}",
        "cameras.ir.shutter_freeze_s=0",
        *SMALL,
        *more,
    ]


def stage_on(server, *more):
    return closing(Stage(trial_settings(overrides(server, *more)), 0))


def above_pad(stage, time_s, height_m):
    deck = stage.drive.deck_at(time_s)
    position = deck.position_m + height_m * np.array([0.1, 0.05, -1])
    return BodyState(position, euler_to_matrix(0.05, -0.1, 1.0), deck.velocity_mps, np.zeros(3))


def pad_error_m(stage, band, time_s, height_m=4.0):
    aircraft = above_pad(stage, time_s, height_m)
    image = getattr(stage.renderer.capture(round(20 * time_s), time_s, aircraft), band).read()
    pose = locate_pad(image, stage.rig.cameras[band], Pad.of(stage.settings.pad))
    deck = stage.drive.deck_at(time_s)
    assert np.allclose(aircraft.rotation @ pose.rotation, deck.rotation, atol=0.1)
    return np.linalg.norm(
        aircraft.position_m + aircraft.rotation @ pose.position_m - deck.position_m
    )


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_pad_reads_in_both_bands_and_the_level_is_left_clean(serve, dialect):
    server = serve(dialect)
    with stage_on(server, "world.lookalikes=2", "renderer.origin_m=[40,-7]") as stage:
        assert pad_error_m(stage, "rgb", 1.0) < 0.02
        assert pad_error_m(stage, "ir", 1.5) < 0.02
        assert len(server.api.level.props) == 2 + 6
    assert set(server.api.level.props) == {"Ground", "Water_2"}
    assert server.api.weather[FOG] == 0 and "time" in server.api.weather


@pytest.mark.parametrize("dialect", DIALECTS)
def test_segments_get_their_surface_temperatures(serve, dialect):
    with stage_on(serve(dialect), "weather.light_lux=0.01") as stage:
        aircraft = BodyState(np.array([*POND_M, -12]), np.eye(3), np.zeros(3), np.zeros(3))
        kelvin = stage.renderer.capture(0, 0.0, aircraft).ir.read() / 100
    assert kelvin[80:100, 110:130].mean() - kelvin[:20, :20].mean() == pytest.approx(8, abs=2)


@pytest.mark.parametrize(("band", "ratio"), [("rgb", 1), ("ir", 0.5)])
def test_fog_cuts_each_bands_contrast_by_its_own_extinction(serve, band, ratio):
    def contrast(height_m):
        aircraft = above_pad(stage, 1.0, height_m)
        deck, camera = stage.drive.deck_at(1.0), stage.rig.cameras[band]
        margin_and_border = (
            np.array([[0.675, 0, 0], [0.5, 0, 0]]) @ deck.rotation.T + deck.position_m
        )
        pixels = camera.project_from_body(
            (margin_and_border - aircraft.position_m) @ aircraft.rotation
        )
        frame = getattr(stage.renderer.capture(0, 1.0, aircraft), band)
        columns, lines = np.rint(pixels).astype(int).T
        image = frame.read()
        assert np.array_equal(frame.read(Window(7, 9, 200, 150), 3), image[9:150:3, 7:200:3])
        if band == "ir":
            return -np.diff((image[lines, columns] / 28800) ** 4)[0]
        bright, dark = (image[lines, columns, 1] / 255) ** 2
        return 1 / (bright / (bright - dark) - 0.35 / 0.81)  # with the unknown exposure divided out

    fog = [
        "weather.visibility_m=10",
        "weather.thermal_extinction_ratio=0.5",
        "weather.light_lux=1e6",
    ]
    with stage_on(serve(), *fog, "cameras.rgb.full_well_e=1e7") as stage:
        assert contrast(4) / contrast(2) == pytest.approx(0.05 ** (0.2 * ratio), rel=0.05)


def test_a_lit_pad_shows_at_night(serve):
    with stage_on(serve(), "weather.light_lux=0.01", "pad.kind=lit") as stage:
        assert pad_error_m(stage, "rgb", 1.0) < 0.05


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("channels", [3, 4])
def test_a_red_corner_decodes_as_red_at_the_top_left(serve, dialect, channels):
    server = serve(dialect, channels=channels, width=8, height=6)
    colour = np.zeros((6, 8, 3), np.uint8)
    colour[:2, :3, 0] = 255
    server.api.level.draw = lambda *_: {0: colour, 1: np.ones((6, 8))}
    with closing(Client(RendererSettings(port=server.server_address[1]))) as client:
        assert np.array_equal(client.images(segmented=False).colour, colour)


@pytest.mark.parametrize(
    "habits", [{"late_frames": 1}, {"late_frames": 3, "empty_every": 3}, {"before_external": True}]
)
def test_late_poses_empty_replies_and_older_calls_change_no_image(serve, habits):
    def images(server):
        with stage_on(server) as stage:
            level = stage.renderer.engine.level
            assert level.late_frames <= server.api.habits.late_frames
            assert (level.client.empty_replies > 0) == (server.api.habits.empty_every > 0)
            aircraft = above_pad(stage, 1.0, 1.0)  # it hovers, so only the deck tells a late frame
            return [stage.renderer.capture(i, 1 + i / 20, aircraft).rgb.read() for i in range(3)]

    assert np.array_equal(images(serve(**habits)), images(serve()))


@pytest.mark.parametrize(
    ("habits", "setting", "message"),
    [
        ({"objects_stuck": True}, "weather.wind_mps=1", "does not show landbench_platform"),
        ({"empty_every": 1}, "weather.wind_mps=1", "only empty images"),
        ({"textures_unreadable": True}, "weather.wind_mps=1", "renderer.texture_folder"),
        ({"width": 96, "height": 54}, "weather.wind_mps=1", "96x54 images are too coarse"),
        ({}, "renderer.box_asset=Lorry", "renderer.box_asset.*Lorry"),
        ({}, "+renderer.surfaces.lava=rock", "renderer.surfaces.*lava"),
    ],
)
def test_what_cannot_work_is_named(serve, habits, setting, message):
    server = serve(**habits)
    with stage_on(server, setting) as stage, pytest.raises(InputError, match=message):
        pad_error_m(stage, "rgb", 1.0)
    assert len(server.api.level.props) == 2


def test_an_unknown_signature_is_called_a_version_mismatch(serve):
    server = serve()
    server.api.simEnableWeather = lambda: None
    with stage_on(server) as stage, pytest.raises(InputError, match="mismatch: simEnableWeather"):
        pad_error_m(stage, "rgb", 1.0)


def test_the_embedded_worlds_truth_never_labels_airsims_pictures(serve):
    with stage_on(serve()) as stage, pytest.raises(InputError, match="only renderer=embedded"):
        stage.renderer.geometry("rgb", 1.0, above_pad(stage, 1.0, 5))


def test_a_silent_or_absent_server_says_what_to_do():
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        settings = RendererSettings(port=silent.getsockname()[1], timeout_s=0.1)
        with pytest.raises(InputError, match=r"no AirSim at 127\.0\.0\.1.*airsim settings"):
            Client(settings)
        silent.listen()
        with pytest.raises(InputError, match=r"within 0\.1 s; press Play"):
            Client(settings)


def test_the_settings_file_keeps_airsim_on_loopback(capsys):
    assert main(["airsim", "settings", "--dialect", "cosys"]) == 0
    written = json.loads(capsys.readouterr().out)
    assert (written["LocalHostIp"], written["SettingsVersion"]) == ("127.0.0.1", 2.0)
    assert [c["ImageType"] for c in written["CameraDefaults"]["CaptureSettings"]] == [0, 1, 5]


def test_the_self_test_passes_and_can_fail(serve, capsys):
    server = serve()
    assert main(["airsim", "test", *overrides(server)]) == 0
    assert main(["airsim", "test", *overrides(server, "pad.kind=printed", "scenario=night")]) == 1
    assert "FAILED ir from 3 m: the pad cannot be read" in capsys.readouterr().out


def test_a_whole_landing(serve):
    low = ["start.lowest_m=7", "start.highest_m=7", "scenario=night_fog"]
    result = fly(trial_settings(overrides(serve("colosseum"), *low)), 1).result
    assert result["outcome"] == "landed"
    assert result["slz_miou"] is None

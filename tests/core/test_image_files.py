import struct
import subprocess
import zlib

import cv2
import imageio_ffmpeg
import numpy as np
import PIL.Image
import pytest

from landbench.core.errors import InputError
from landbench.core.footage import open_footage
from landbench.core.image_files import as_thermal, as_visible, read_image

RAMP = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(96, 128)), (0, 0), 6)
GREY = cv2.normalize(RAMP, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
COLOUR = np.dstack([GREY, GREY[::-1], GREY[:, ::-1]])
COUNTS = 51_200 + 3 * GREY.astype(np.uint16)


def saved(path, picture, **options):
    path.parent.mkdir(exist_ok=True)
    picture = PIL.Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(path, **options)
    return path


def video(path, frames, rate=20):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), rate, (128, 96))
    for _ in range(frames):
        writer.write(np.dstack([GREY] * 3))
    writer.release()
    return path


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm"])
def test_sixteen_bits_are_kept(tmp_path, suffix):
    cv2.imwrite(str(path := tmp_path / f"a{suffix}"), COUNTS)
    assert read_image(path).dtype == np.uint16 and np.array_equal(read_image(path), COUNTS)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_sixteen_bit_colour(tmp_path, suffix):
    cv2.imwrite(str(path := tmp_path / f"a{suffix}"), np.dstack([COUNTS] * 3))
    assert np.array_equal(as_thermal(read_image(path), path), COUNTS)
    cv2.imwrite(str(path), COLOUR[..., ::-1].astype(np.uint16) * 257)
    assert np.array_equal(as_visible(read_image(path)), COLOUR)


@pytest.mark.parametrize("kind", [">u2", "int16", "int32", "float32", "float64"])
def test_tiffs_of_every_number_type(tmp_path, kind):
    values = (GREY.astype(int) + (0 if kind == ">u2" else -20)).astype(kind)
    path = tmp_path / "a.tif"
    saved(path, values) if kind == ">u2" else cv2.imwrite(str(path), values)
    assert np.array_equal(read_image(path), values)


def test_missing_values_become_the_median(tmp_path):
    celsius = GREY.astype(np.float32)
    celsius[0, :3] = np.nan, np.inf, np.finfo(np.float32).min
    assert (read_image(saved(tmp_path / "a.tif", celsius))[0, :3] == np.median(GREY)).all()


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
def test_exif_orientation_is_applied(tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    path = saved(tmp_path / f"a{suffix}", np.rot90(COLOUR).copy(), exif=exif)
    assert np.abs(read_image(path).astype(int) - COLOUR).mean() < 5


def test_alpha_and_palettes(tmp_path):
    see_through = np.dstack([COLOUR, np.full_like(GREY, 255)])
    see_through[:10] = 0
    image = read_image(saved(tmp_path / "a.png", see_through))
    assert (image[:10] == 255).all() and np.array_equal(image[10:], COLOUR[10:])
    see_through[..., 3] = 0
    assert np.array_equal(read_image(saved(tmp_path / "b.png", see_through))[10:], COLOUR[10:])
    indexed = PIL.Image.fromarray(255 - GREY)
    indexed.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    assert np.array_equal(as_thermal(read_image(saved(tmp_path / "c.png", indexed)), ""), GREY)


@pytest.mark.parametrize("palette", ["INFERNO", "HOT", "JET", "TURBO", "BONE"])
def test_false_colour_is_undone_in_order(tmp_path, palette):
    cv2.imwrite(
        str(path := tmp_path / "a.jpg"),
        cv2.applyColorMap(GREY, getattr(cv2, f"COLORMAP_{palette}")),
    )
    heat = as_thermal(read_image(path), path)
    assert np.corrcoef(heat.ravel(), GREY.ravel())[0, 1] > 0.98


def test_a_photo_or_an_unknown_rainbow_is_not_taken_for_heat():
    for picture in (COLOUR, COLOUR // 4 + 90, cv2.applyColorMap(GREY, cv2.COLORMAP_HSV)):
        with pytest.raises(InputError, match=r"x\.png: its colours"):
            as_thermal(picture, "x.png")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_cut_off_files_are_refused(tmp_path, suffix, share):
    path = saved(tmp_path / f"a{suffix}", COLOUR)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\{suffix}: "):
        read_image(path)


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_huge_images_are_refused_from_the_header(tmp_path, side):
    data = bytearray(saved(tmp_path / "a.png", GREY).read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(InputError, match="120 megapixels"):
        read_image(tmp_path / "a.png")


def test_real_thermal_frames(public_data):
    for name, span in (
        ("example_radiometric.tiff", (6743, 7077)),
        ("duo_pro_r_raw.png", (2623, 2739)),
        ("t420_raw.tiff", (17899, 19192)),
    ):
        image = read_image(public_data / "formats/thermal16" / name)
        assert (image.min(), image.max()) == span
        assert np.ptp(as_visible(image)) > 250


def test_folders_pair_by_name_and_report_the_rest(tmp_path):
    for name in ("rgb/DJI_10_W.JPG", "rgb/DJI_2_W.jpg", "rgb/DJI_3_W.jpg", "rgb/._DJI_2_W.jpg"):
        saved(tmp_path / name, COLOUR)
    for name in ("ir/DJI_2_T.tif", "ir/DJI_10_T.tif"):
        saved(tmp_path / name, COUNTS)
    for name in ("rgb/notes.txt", "rgb/phone.HEIC"):
        (tmp_path / name).touch()
    footage = open_footage(tmp_path / "rgb", tmp_path / "ir")
    assert [shot.name for shot in footage.shots] == ["DJI_2_W", "DJI_10_W"]
    assert "phone.HEIC" in footage.left_out[0] and "DJI_3_W.jpg: has no" in footage.left_out[1]
    saved(tmp_path / "rgb/dji_2_w.png", COLOUR)
    with pytest.raises(InputError, match="same outputs"):
        open_footage(tmp_path / "rgb", None)


def test_a_tiff_stack_and_a_sixteen_bit_video_keep_every_frame_and_bit(tmp_path):
    frames = [COUNTS + 1000 * number for number in range(3)]
    cv2.imwritemulti(str(tmp_path / "stack.tif"), frames)
    writer = imageio_ffmpeg.write_frames(
        tmp_path / "raw.mkv", (128, 96), "gray16le", "gray16le", codec="ffv1"
    )
    for frame in (None, *frames):
        writer.send(frame)
    writer.close()
    for name in ("stack.tif", "raw.mkv"):
        shots = open_footage(None, tmp_path / name).shots
        assert np.array_equal([shot.read()[1] for shot in shots], frames)


def test_videos_that_are_damaged_or_out_of_step(tmp_path):
    long, short = video(tmp_path / "long.avi", 30), video(tmp_path / "short.avi", 20)
    with pytest.raises(InputError, match=r"short\.avi: ends after 20"):
        list(open_footage(long, short).shots)
    with pytest.raises(InputError, match="frames a second"):
        open_footage(long, video(tmp_path / "slow.avi", 30, rate=9))
    long.write_bytes(long.read_bytes()[: long.stat().st_size // 2])
    with pytest.raises(InputError, match="of its 30 frames"):
        list(open_footage(long, None).shots)


def test_a_trimmed_and_turned_clip_is_read_as_a_player_shows_it(tmp_path):
    ffmpeg = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error"]
    whole, clip = tmp_path / "whole.mp4", tmp_path / "clip.mp4"
    subprocess.run([*ffmpeg, "-i", video(tmp_path / "a.avi", 30), whole], check=True)
    trim = ["-ss", "0.5", "-display_rotation", "90", "-i", whole, "-c", "copy", clip]
    subprocess.run([*ffmpeg, *trim], check=True)
    frames = [shot.read()[0] for shot in open_footage(clip, None).shots]
    assert len(frames) == 20
    assert np.abs(frames[0][..., 1].astype(int) - np.rot90(GREY)).mean() < 5

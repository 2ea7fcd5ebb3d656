"""Reports in headless, offline Chromium. Each is copied out of its result directory first."""

import os
import re
import shutil
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.support.wait import WebDriverWait

import bayespot
from bayespot.regions.report import scene as region_scene
from bayespot.simulate import brain_foci, lesion_image
from tests.cohort.cohort_data import write_cohort
from tests.report.saved_results import POINTS, SLICE, VOLUME, load_result

pytestmark = pytest.mark.slow
# Names that must be displayed literally, not interpreted as HTML, mathtext or a formula.
MARKUP_NAMES = [
    "</script><script>alert(1)</script>",
    "$x$",
    "=1+1",
    "<img src=x onerror=alert(1)>",
]
CHROMIUM_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking "
    "disable-component-update disable-sync window-size=1200,1400"
)
SPHERE_RADII = {(14, -12, 21): 7, (-10, 10, 45): 5}  # by centre, in RAS mm


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find_elements(self, selector):
        return self.driver.find_elements("css selector", selector)

    def find_element(self, selector):
        return self.driver.find_element("css selector", selector)

    def get_text(self, selector):
        return self.find_element(selector).text

    def get_readout_position(self):
        return np.array(re.match(r"\((.*?)\)", self.get_text("#readout"))[1].split(","), float)

    def get_pixels(self, plane_index=0):
        """Return the RGB values of one canvas."""
        script = """const canvas = arguments[0];
            const image = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            return Array.from(image.data);"""
        canvas = self.find_elements("canvas")[plane_index]
        rgba = np.array(self.driver.execute_script(script, canvas))
        canvas_size = round((rgba.size / 4) ** 0.5)
        return rgba.reshape(canvas_size, canvas_size, 4)[..., :3]

    def set_overlays(self, *enabled_ids):
        for checkbox in self.find_elements("#controls [type=checkbox]"):
            if checkbox.is_selected() != (checkbox.get_attribute("id") in enabled_ids):
                checkbox.click()


def get_console_errors(driver):
    """Return script errors, and errors from blocked or failed requests."""
    return [entry["message"] for entry in driver.get_log("browser") if entry["level"] == "SEVERE"]


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    browser_path, driver_path = shutil.which("chromium"), shutil.which("chromedriver")
    assert browser_path and driver_path, "These tests need chromium and chromedriver on PATH."
    options.binary_location = browser_path
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in CHROMIUM_FLAGS.split() + ["no-sandbox"] * is_root:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


@pytest.fixture
def page(driver):
    yield Page(driver)
    assert get_console_errors(driver) == []


def open_report(page, result, directory):
    report_path = shutil.copy(result.save(directory / "result") / "report.html", directory)
    page.driver.get(Path(report_path).as_uri())
    WebDriverWait(page.driver, timeout=30).until(
        lambda _: page.find_elements("#viewer[data-ready]")
    )


@pytest.fixture(scope="module")
def volume_result():
    """Return the result for an image with two axes swapped, one reversed, and 2 mm slices."""
    affine = np.array([[0, -1.5, 0, 30], [1.5, 0, 0, -30], [0, 0, 2, 0], [0, 0, 0, 1]])
    positions = nibabel.affines.apply_affine(affine, np.moveaxis(np.indices((40, 40, 32)), 0, -1))
    values = np.random.default_rng(0).normal(size=positions.shape[:3])
    for centre, radius in SPHERE_RADII.items():
        values += 8 * (np.linalg.norm(positions - centre, axis=-1) < radius)
    return bayespot.find_regions(nibabel.Nifti1Image(values, affine), rng=0)


def compute_centroid(mask):
    """Return (x, y) as fractions of the canvas size, from the bottom left."""
    row, column = np.argwhere(mask).mean(axis=0) / len(mask)
    return np.array([column, 1 - row])


def assert_overlays_align_with_lesion(page, plane_index):
    page.set_overlays()
    image = page.get_pixels(plane_index)
    is_central = np.hypot(*np.indices(image.shape[:2]) / len(image) - 0.5) < 0.4
    lesion_centroid = compute_centroid((image.min(axis=2) > 150) & is_central)
    assert lesion_centroid == pytest.approx((0.5, 0.5), abs=0.06)
    for checkbox_id in ("boundary", "band", "overlay"):
        page.set_overlays(checkbox_id)
        is_changed = (page.get_pixels(plane_index) != image).any(axis=2)
        assert compute_centroid(is_changed) == pytest.approx(lesion_centroid, abs=0.06)
        assert is_changed[len(image) // 2, len(image) // 2] == (checkbox_id == "overlay")


@pytest.mark.parametrize("is_downsampled", [False, True])
def test_selecting_a_row_centres_its_region(
    page, volume_result, is_downsampled, monkeypatch, tmp_path
):
    if is_downsampled:
        monkeypatch.setattr(region_scene, "MAX_VOXEL_COUNT", 10_000)
    open_report(page, volume_result, tmp_path)
    assert ("is downsampled" in page.get_text("main")) == is_downsampled
    assert volume_result.count == 2
    rows = page.find_elements("[data-item]")
    for index, region in enumerate(volume_result.regions):
        if index == 0:
            rows[index].send_keys(Keys.ENTER)
        else:
            rows[index].click()
        assert page.get_readout_position() == pytest.approx(region.centre, abs=1.1)
        assert "probability 1.00" in page.get_text("#readout")
        assert_overlays_align_with_lesion(page, plane_index=2 * index)


def test_planes_have_anatomical_orientation(page, volume_result, tmp_path):
    open_report(page, volume_result, tmp_path)
    page.find_elements("[data-item]")[int(volume_result.regions[0].centre[0] < 0)].click()
    page.find_element("#reset").click()
    page.set_overlays("overlay")
    # The larger sphere is right of, posterior to and inferior to the image's centre.
    for plane_index, expected in enumerate([(1, -1), (1, -1), (-1, -1)]):
        red, green, _ = np.moveaxis(page.get_pixels(plane_index), 2, 0)
        assert tuple(np.sign(compute_centroid(red > green + 40) - 0.5)) == expected


def test_wheel_slider_and_click_move_the_cursor(page, volume_result, tmp_path):
    open_report(page, volume_result, tmp_path)
    initial_position, initial_pixels = page.get_readout_position(), page.get_pixels()
    axial_canvas = page.find_element("canvas")
    scroll_origin = ScrollOrigin.from_element(axial_canvas)
    ActionChains(page.driver).scroll_from_origin(scroll_origin, 0, -100).perform()
    WebDriverWait(page.driver, timeout=10).until(
        lambda _: (page.get_readout_position() != initial_position).any()
    )
    position = page.get_readout_position()
    assert position - initial_position == pytest.approx((0, 0, 2))
    assert (page.get_pixels() != initial_pixels).any()
    assert page.get_text("figcaption") == f"Axial, slice {position[2] / 2:.0f}"
    page.find_element("#views input").send_keys(Keys.LEFT)
    assert (page.get_pixels() == initial_pixels).all()
    ActionChains(page.driver).click(axial_canvas).perform()
    assert page.get_readout_position()[:2] == pytest.approx((0.75, -0.75), abs=1)


def test_report_sections_are_in_order(page, volume_result, tmp_path):
    open_report(page, volume_result, tmp_path)
    selectors = (
        "#summary",
        ".verdict",
        "#views",
        "#counts",
        ".trace",
        "#settings",
        "#methods",
        "#interpretation",
    )
    offsets = [page.find_element(selector).location["y"] for selector in selectors]
    assert offsets == sorted(offsets)
    assert "most likely contains 2 regions" in page.get_text("#summary")
    methods = page.get_text("#methods")
    assert "Masotti et al., 2024" in methods and "(seed 0)" in methods


@pytest.mark.parametrize(("input_type", "tolerance"), [("array", 0.6), ("scattered", 0.01)])
def test_2d_result_has_one_canvas_with_aligned_overlays(page, input_type, tolerance, tmp_path):
    image, _ = lesion_image(40, 1, rng=2)
    if input_type == "scattered":
        points = np.random.default_rng(0).uniform(0, 1, (900, 2))
        values = 3.0 * (np.linalg.norm(points - (0.3, 0.6), axis=1) < 0.15)
        image = pd.DataFrame(points + 5e6, columns=["x", "y"]).assign(value=values)
    result = bayespot.find_regions(image, rng=0)
    open_report(page, result, tmp_path)
    page.find_element("[data-item]").click()
    assert page.get_readout_position() == pytest.approx(result.regions[0].centre, abs=tolerance)
    assert len(page.find_elements("canvas")) == 1
    assert_overlays_align_with_lesion(page, plane_index=0)


def test_constant_image_reports_no_regions(page, tmp_path):
    open_report(page, bayespot.find_regions(np.ones((9, 12, 6)), rng=0), tmp_path)
    assert page.get_text("h1") == "No regions" and "no region" in page.get_text("#summary")


def test_brain_report_locates_clusters_and_escapes_study_names(page, tmp_path):
    foci = brain_foci(30, rng=2)
    study_names = dict(zip(foci["study"].unique(), MARKUP_NAMES, strict=False))
    foci["study"] = foci["study"].replace(study_names)
    foci.loc[0, ["x", "y", "z"]] = 0, -18, 60  # isolated, at the centre of an axial slice
    column_name = MARKUP_NAMES[3]
    foci[column_name] = MARKUP_NAMES[0]
    result = bayespot.cluster_foci(foci, by=column_name, rng=0)
    open_report(page, result, tmp_path)
    rows = page.find_elements("[data-item]")
    for row, cluster in zip(rows, result.clusters.itertuples(), strict=True):
        row.click()
        expected = (cluster.x, cluster.y, cluster.z)
        assert page.get_readout_position() == pytest.approx(expected, abs=1.01)
        assert page.get_text("#readout").endswith(f"cluster {cluster.cluster}")
    page.find_element("#views input").send_keys(Keys.HOME, *[Keys.RIGHT] * 66)  # to z = 60 mm
    ActionChains(page.driver).move_to_element(page.find_element("canvas")).perform()
    assert page.get_text("#readout") == f"(0, -18, 60) mm · no cluster · study {MARKUP_NAMES[0]}"
    page.find_element("#studies summary").click()
    study_cells = page.find_elements("#studies td:first-child")
    assert [cell.text for cell in study_cells[:4]] == MARKUP_NAMES
    assert len(page.find_elements("script")) == 2 and not page.find_elements("img")


@pytest.mark.parametrize("sample", [POINTS, SLICE, VOLUME])
def test_results_of_earlier_releases_have_a_working_viewer(page, sample, tmp_path):
    open_report(page, load_result(sample), tmp_path)
    initial_pixels = page.get_pixels()
    page.find_element("[data-item]").click()
    assert initial_pixels.std() > 5 and (page.get_pixels() != initial_pixels).any()


def test_cohort_index_escapes_case_names_and_links_to_reports(page, tmp_path):
    cases = pd.read_csv(write_cohort(tmp_path, 1)).loc[[0] * 4].assign(case=MARKUP_NAMES)
    cases.to_csv(tmp_path / "list.csv", index=False)
    bayespot.run_cohort(tmp_path / "list.csv", tmp_path / "out")
    page.driver.get((tmp_path / "out/index.html").as_uri())
    assert [link.text for link in page.find_elements("#cases a")] == MARKUP_NAMES
    assert not page.find_elements("script, img")
    page.find_element("#cases a").click()
    assert page.get_text("h1") == "1 region"

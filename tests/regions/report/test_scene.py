import numpy as np

from bayespot.regions.report import scene as region_scene
from tests.report.parsing import decode_array
from tests.report.saved_results import VOLUME, load_result


def test_large_volume_is_downsampled_except_around_regions(monkeypatch):
    result = load_result(VOLUME)
    image = np.random.default_rng(0).normal(size=(200, 150, 100))
    monkeypatch.setattr(region_scene, "MAX_VOXEL_COUNT", 50_000)
    scene = region_scene.build_scene(
        result, image, mask=np.isfinite(image), probability=np.zeros(image.shape)
    )
    overview, *detail_layers = scene["layers"]
    assert scene["is_downsampled"] and len(detail_layers) == result.count
    assert 20_000 < np.prod(overview["shape"]) <= 50_000
    for layer in detail_layers:
        assert np.array_equal(layer["spacing"], result.grid.spacing)
        start = np.rint(layer["origin"] / layer["spacing"]).astype(int)
        box = tuple(map(slice, start, start + layer["shape"]))
        decoded_values = scene["grey_levels"][decode_array(layer["codes"])]
        np.testing.assert_allclose(decoded_values, image[box].ravel(), atol=0.05)

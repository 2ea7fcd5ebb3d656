import pytest
from pydicom import uid

from tests.io.images.dicom.builders import write_series


@pytest.fixture
def series_directory(tmp_path):
    """A valid series named "scan", in which the file IM1 is slice 2."""
    return write_series(tmp_path / "scan")


@pytest.fixture(params=[uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def transfer_syntax(request):
    return request.param

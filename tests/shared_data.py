"""The real data beside the checkout. Tests that read it are skipped when it is absent."""

from pathlib import Path

SHARED_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"

"""Arrays and level codes read back as they were written, whether packed, compressed or plain."""

import numpy as np
import pytest

from pairbayes.core.dataset import Dataset, Variable
from pairbayes.store.arrays import ArrayFile, write_arrays
from pairbayes.store.codes import load_dataset, write_dataset


@pytest.mark.parametrize(("density", "max_fraction"), [(0.01, 0.1), (0.9, 1.01)])
def test_array_round_trips_and_a_sparse_one_shrinks(tmp_path, density, max_fraction):
    rng = np.random.default_rng(0)
    array = (rng.integers(1, 60_000, (3, 200_000)) * (rng.random((3, 200_000)) < density)).astype(np.uint16)
    write_arrays(path := tmp_path / "0.bin", [("odd", np.ones(3, np.uint8)), ("table", array)], {})
    file, indices = ArrayFile(path), np.array([0, 77, 199_999])
    np.testing.assert_array_equal(file["table"], array, strict=True)
    np.testing.assert_array_equal(file.take("table", indices), array[:, indices], strict=True)
    assert path.stat().st_size < max_fraction * array.nbytes


@pytest.mark.parametrize("row_count", [1, 6, 7, 1_001])
@pytest.mark.parametrize("code_count", [2, 4, 5])
def test_codes_round_trip(tmp_path, row_count, code_count):
    codes = np.random.default_rng(row_count).integers(code_count, size=(3, row_count), dtype=np.uint8)
    levels = tuple("abcd"[: code_count - 1])
    variables = [Variable(f"v{index}", levels, np.bincount(row), row.copy()) for index, row in enumerate(codes)]
    write_dataset(Dataset(row_count, variables, []), tmp_path / "0.bin", {})
    loaded = load_dataset(ArrayFile(tmp_path / "0.bin"))
    np.testing.assert_array_equal([variable.codes for variable in loaded.variables], codes, strict=True)

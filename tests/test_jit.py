import functools

import numba
import pytest

from pairbayes.core import jit


def add_one(value):
    return value + 1


def add_two(value):
    return value + 2


@pytest.fixture(autouse=True)
def cache_root(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    numba.config.reload_config()  # Otherwise Numba reloads its config in the middle of a compilation.
    yield
    monkeypatch.undo()
    numba.config.reload_config()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("retained_share", [0, 0.5])
def test_truncated_cache_file_is_replaced(suffix, retained_share):
    compile_kernel = functools.partial(jit._compile_kernel, signature="i8(i8)")
    compile_kernel(add_one)
    compile_kernel(add_two)
    (path,) = jit.get_cache_directory().rglob(f"*add_one*.{suffix}")
    content = path.read_bytes()
    path.write_bytes(content[: int(retained_share * len(content))])

    assert jit.kernel("i8(i8)")(add_one)(1) == 2
    assert compile_kernel(add_one).stats.cache_hits
    assert compile_kernel(add_two).stats.cache_hits


def test_cache_directory_depends_on_cpu_overrides(monkeypatch):
    overrides = [(None, None), ("haswell", None), (None, "+avx2"), ("haswell", "+avx2")]
    directories = set()
    for name, features in overrides:
        monkeypatch.setattr(numba.config, "CPU_NAME", name)
        monkeypatch.setattr(numba.config, "CPU_FEATURES", features)
        directories.add(jit.get_cache_directory())
    assert len(directories) == len(overrides)


@pytest.mark.parametrize(
    ("name", "features", "expected"),
    [
        (None, None, {"avx2", "avx512f", "avx512vpopcntdq"}),
        (None, "-avx512vpopcntdq", {"avx2", "avx512f"}),
        (None, "-avx512f", {"avx2"}),
        ("haswell", "+avx2,+fma,-sse4a", {"avx2", "fma"}),
        ("generic", "", set()),
    ],
)
def test_cpu_features_respect_overrides(monkeypatch, name, features, expected):
    monkeypatch.setattr(jit, "_get_host_features", lambda: frozenset({"avx2", "avx512f", "avx512vpopcntdq"}))
    monkeypatch.setattr(numba.config, "CPU_NAME", name)
    monkeypatch.setattr(numba.config, "CPU_FEATURES", features)
    assert jit.get_cpu_features() == expected

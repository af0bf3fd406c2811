"""gpuexp is built from a clone of the last commit, installed both ways, and the clone deleted."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import ROOT, assert_runs_a_bundled_experiment, broken_links, run


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """A folder with the package, and an installation that has since been moved."""
    folder = tmp_path_factory.mktemp("shipped")
    clone = folder / "clone"
    run("git", "clone", ROOT.as_uri(), clone)
    in_clone = {"cwd": clone, "env": os.environ | {"CCACHE_BASEDIR": str(clone)}}
    as_in_ci = ["-GNinja", "-DGPUEXP_WERROR=ON", "-DCMAKE_CXX_FLAGS_RELEASE=-O1 -DNDEBUG"]
    as_in_ci += ["-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON"]
    run("cmake", "-B", "build", "-DGPUEXP_TESTS=OFF", *as_in_ci, **in_clone)
    run("cmake", "--build", "build", **in_clone)
    run("cmake", "--install", "build", "--prefix", folder / "prefix", **in_clone)
    run("cpack", "--config", "build/CPackConfig.cmake", "-B", folder, **in_clone)
    shutil.rmtree(clone)
    (folder / "prefix").rename(folder / "moved here")
    return folder


def test_a_moved_installation_runs_through_a_link(shipped):
    Path("link").symlink_to(shipped / "moved here/bin/gpuexp")
    assert_runs_a_bundled_experiment("./link")


def test_the_installation_has_all_the_data_and_the_manual(shipped):
    data = ["configs", "kernels", "runtime", "schema", "output/h100"]
    names = run("git", "ls-tree", "-r", "--name-only", "HEAD", *data, cwd=ROOT).stdout
    expected = [f"gpuexp/{name}" for name in names.splitlines() if "/." not in name]
    expected += ["man/man1/gpuexp.1", "bash-completion/completions/gpuexp", "doc/gpuexp/LICENSE"]
    assert [name for name in expected if not (shipped / "moved here/share" / name).is_file()] == []
    assert broken_links(shipped / "moved here") == []


def test_the_program_starts_without_cuda_libraries(shipped):
    needed = run("readelf", "--dynamic", shipped / "moved here/bin/gpuexp").stdout
    assert "libc.so" in needed
    assert "[libcu" not in needed


def test_the_package_installs_runs_and_is_removed(shipped):
    if Path("/usr/bin/gpuexp").exists():
        pytest.skip("would replace the gpuexp that is installed")
    (package,) = shipped.glob("*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ["g++", "libfmt", "libssl", "libyaml-cpp"])
    try:
        run("apt-get", "install", "-y", "--no-install-recommends", package)
        assert_runs_a_bundled_experiment("/usr/bin/gpuexp")
    finally:
        run("dpkg", "--purge", "gpuexp")
    assert not Path("/usr/share/gpuexp").exists()

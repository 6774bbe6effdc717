"""The cache is private, and cleaning removes only what pairbayes wrote and no longer needs."""

import shutil
import stat
import tempfile
from pathlib import Path

from support.exact import make_records
from support.workflow import count_local_jobs, read_files

STALE_KEY = "0" * 32


def count_keys(project):
    return len(list(project.directory.glob(".pairbayes/ingest/*")))


def test_the_cache_is_private_and_outside_the_results(finished):
    assert [path.name for path in (finished.directory / "results").iterdir()] == ["main"]
    assert not (finished.directory / ".pairbayes").stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


def test_a_cache_dir_that_exists_keeps_its_mode_and_gets_private_stages(project):
    (cache := project.directory / "scratch").mkdir(0o755)
    project.run(project.write("d.csv", make_records([[12, 5], [4, 9]])), cache_dir="scratch")
    assert stat.S_IMODE(cache.stat().st_mode) == 0o755
    assert {stat.S_IMODE(path.stat().st_mode) for path in cache.iterdir()} == {0o700}


def test_the_records_that_the_first_release_left_among_the_results_are_removed(finished):
    codes = finished.write(f"results/.pairbayes/ingest/{'a' * 16}/0.bin", "records")
    finished.call_successfully("run", "my.yaml")
    assert not (finished.directory / codes).exists()


def test_a_published_report_keeps_its_intermediates_until_it_is_deleted(finished):
    finished.call_successfully("run", finished.write("e.csv", make_records([[1, 8], [9, 2]])))
    assert count_keys(finished) == 2 and count_local_jobs(finished) == {}
    shutil.rmtree(finished.get_output_path("", "e"))
    finished.call_successfully("run", "my.yaml")
    assert count_keys(finished) == 1


def test_a_failed_run_keeps_the_intermediates_of_the_earlier_report(finished):
    finished.get_refusal("run", finished.configure(finished.write("bad.csv", "a,b\nx,y\nx,y,z\n")))
    finished.configure("d.csv")
    assert count_local_jobs(finished) == {}


def test_files_of_the_user_stay(finished):
    names = [f"score/{STALE_KEY}/notes.txt", "score/mine/0.bin", "digests/notes.txt", "../linked/0.bin"]
    paths = [finished.directory / finished.write(f".pairbayes/{name}", "mine") for name in names]
    finished.write(f".pairbayes/score/{STALE_KEY}/0.bin", "stale")
    (finished.directory / ".pairbayes/score" / ("1" * 32)).symlink_to(finished.directory / "linked")
    finished.call_successfully("run", "my.yaml")
    assert all(path.exists() for path in paths)
    assert read_files(paths[0].parent).keys() == {"notes.txt"}


def test_a_symlinked_cache_inside_the_output_directory_is_kept(project):
    (project.directory / "scratch").mkdir()
    (project.directory / ".pairbayes").symlink_to("scratch")
    project.call_successfully(
        "run", project.configure(project.write("d.csv", make_records([[12, 5], [4, 9]])), output_dir=".")
    )
    (codes,) = project.directory.glob("scratch/ingest/*/0.bin")
    project.call_successfully("run", "my.yaml")
    assert codes.exists()


def test_an_empty_directory_of_the_user_stays(finished):
    (directory := finished.directory / ".pairbayes/report/figures").mkdir()
    finished.call_successfully("run", "my.yaml")
    assert directory.is_dir()


def test_a_report_directory_may_link_to_another_file_system(finished):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as other_directory:
        report_directory = finished.directory / "results/main"
        expected = (report_directory / "ranked.tsv").read_bytes()
        shutil.rmtree(report_directory)
        (target := Path(other_directory, "main")).mkdir()
        report_directory.symlink_to(target)
        finished.call_successfully("run", "my.yaml")
        assert (target / "ranked.tsv").read_bytes() == expected

import shutil

import pytest
from support.exact import make_records
from support.project import Project


@pytest.fixture(scope="session")
def finished_directory(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    project.run(project.write("d.csv", make_records([[12, 5], [4, 9]])))
    return project.directory


@pytest.fixture
def finished(finished_directory, project):
    """A project whose my.yaml has been run on d.csv."""
    shutil.copytree(finished_directory, project.directory, dirs_exist_ok=True)
    return project

import pytest

from tests.workflow.projects import SMALL, Project, write_chain_table


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """An undisturbed run of one small data set, at a path with spaces and accents."""
    folder = tmp_path_factory.mktemp("finished") / "étude de l'été"
    project = Project.create(folder, {"small": SMALL})
    write_chain_table(folder / SMALL["table"])
    project.snakemake()
    return project


@pytest.fixture
def copied(finished, tmp_path):
    """A copy of that run, for a test to change."""
    return finished.copy(tmp_path / "copy")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("demo"))
    project.snakemake("demo")
    return project

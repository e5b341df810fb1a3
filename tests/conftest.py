"""Fixtures that several packages' tests share."""

from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of public footage beside the project, which a checkout may lack."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public footage in ../shared")
    return folder


@pytest.fixture(scope="session")
def demo(tmp_path_factory) -> tuple[Path, str]:
    """The folder of a finished `mmtrack demo`, and what it printed. Copy the folder before changing it."""
    from click.testing import CliRunner

    from flows.cli import cli

    folder = tmp_path_factory.mktemp("demo") / "demo"
    result = CliRunner().invoke(cli, ["demo", "--out", str(folder), "--executor", "inline"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return folder, result.output

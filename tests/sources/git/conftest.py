"""`project` is a repository with agents' folders. Each test runs on two gits."""

import os

import pytest
from support.clones import Project
from support.repositories import TOOLS


@pytest.fixture(params=["system", "newest"])
def each_git(request, monkeypatch, tmp_path):
    if request.param == "newest":
        if not (TOOLS / "newest/bin/git").exists():
            pytest.skip("the newest git is not in .tools; .ci/run installs it")
        monkeypatch.setenv("PATH", f"{TOOLS}/newest/bin:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return request.param


@pytest.fixture
def project(each_git, tmp_path):
    return Project(tmp_path)

"""Which layers are used, and which folders get an overlay."""

import os
import signal
from pathlib import Path

import pytest

from fairwing.confinement.layers import Layers, choose
from fairwing.confinement.starting import Confinement, Starter
from fairwing.confinement.views import choose_views
from fairwing.errors import SetupError
from fairwing.mounts import Mount, Mounts


def test_the_strongest_layer_is_chosen_and_one_that_leaves_files_open_is_not():
    everything = {"namespaces": 1, "landlock": 2, "filter": 1, "monitor": 1}
    assert choose(everything) == Layers(True, 0, True, True)
    assert choose({"landlock": 2, "filter": 1, "monitor": 1}) == Layers(False, 2, True, True)
    assert choose({"landlock": 3, "filter": 1}).gaps
    for too_weak in ({"landlock": 2, "filter": 1}, {"landlock": 7}, {"filter": 1}, {}):
        with pytest.raises(SetupError, match="--unconfined"):
            choose(too_weak)


def views(folders, mounted, likely, ours=lambda path: True):
    root = Path.cwd()
    for name in folders.split():
        (root / name).mkdir(parents=True)
    mounts = Mounts({root: Mount("ext4", False)} | {root / at: mount for at, mount in mounted.items()})  # fmt: skip
    chosen = choose_views([root / at for at in likely], mounts, ours, root)
    return {str(at.relative_to(root)) for at in chosen}


def test_a_view_is_as_wide_as_it_can_be_with_no_mount_inside():
    mounted = {"home/me/disk": Mount("xfs", False), "snap": Mount("ext4", True), "net": Mount("nfs", False)}  # fmt: skip
    folders = "opt/a home/me/disk home/me/code/project home/you snap net/share"
    assert views(folders, mounted, ["home/me/code/project", "home/me"]) == {"opt", "home/you", "home/me/code", "home/me/disk"}  # fmt: skip


def test_a_project_on_a_network_gets_one():
    assert views("net/share/project", {"net": Mount("nfs", False)}, ["net/share/project"]) == {
        "net"
    }


def test_a_view_starts_at_the_first_folder_that_is_another_users():
    chosen = views("srv/teams/me/project", {}, ["srv/teams/me/project"], lambda path: "me" in path.parts)  # fmt: skip
    assert "srv/teams" in chosen


def test_a_target_does_not_outlive_a_campaign_that_died_before_the_launcher_began(monkeypatch):
    with Starter(Confinement(), Path("/bin/sleep")) as starter:
        assert starter.run(["/bin/sleep", "0"], {}) == 0
        monkeypatch.setattr(os, "getpid", os.getppid)  # which is not the launcher's parent
        assert starter.run(["/bin/sleep", "30"], {}) == -signal.SIGKILL

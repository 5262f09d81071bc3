"""Downloading, unpacking and configuring Debian's source packages."""

import shutil
from pathlib import Path

from bench.programs import CLANG, run
from bench.targets import Target
from bench.workspace import BenchError, Workspace, is_current, record_key, write_record

SOURCE_PROGRAMS = ("apt-get", "dpkg-source", "make", CLANG)
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def prepare_source(work: Workspace, target: Target) -> Path:
    """Return the target's source tree, configured once with plain clang for all flavours."""
    tree = work.source(target.name)
    record, key = tree / "bench-source.json", record_key(target.package, target.configure)
    with work.lock(f"source-{target.name}"):
        if is_current(record, key):
            return tree
        description = _download(work, target.package)
        shutil.rmtree(tree, ignore_errors=True)
        tree.parent.mkdir(parents=True, exist_ok=True)
        run(["dpkg-source", "--extract", "--no-copy", description, tree])
        for step in target.configure:
            run(step.split(), cwd=tree, env={"CC": CLANG})
        write_record(record, {"key": key, "package": description.stem})
    return tree


def main_suite(index_targets: str) -> tuple[str, str]:
    """Pick Debian's mirror and main suite from lines of `URI|suite|component|label`.

    Update and security suites are left out, so that versions change only at point releases.
    """
    for line in index_targets.splitlines():
        uri, suite, component, label = line.split("|")
        if label == "Debian" and component == "main" and "-" not in suite:
            return uri, suite
    raise BenchError("apt lists no Debian main suite. Run `apt-get update` on a Debian system.")


def _download(work: Workspace, package: str) -> Path:
    downloads = work.root / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    with work.lock("apt"):
        # apt checks the files that are already there and fetches only the rest.
        apt = _private_apt(work.root / "apt")
        run([*apt, "source", "--download-only", "--only-source", package], cwd=downloads)
    return max(downloads.glob(f"{package}_*.dsc"), key=lambda path: path.stat().st_mtime)


def _private_apt(state: Path) -> list[str]:
    """An apt-get command with its own lists: it needs no root and changes no system file."""
    for folder in ("lists/partial", "cache/archives/partial", "parts"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    options = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "parts",
        "Dir::State::Lists": state / "lists",
        "Dir::Cache": state / "cache",
    }
    apt = ["apt-get", *(f"-o{key}={value}" for key, value in options.items())]
    if not any((state / "lists").glob("*_Sources*")):
        fields = "$(REPO_URI)|$(RELEASE)|$(COMPONENT)|$(LABEL)"
        uri, suite = main_suite(run(["apt-get", "indextargets", "--format", fields]))
        (state / "sources.list").write_text(f"deb-src [signed-by={KEYRING}] {uri} {suite} main\n")
        run([*apt, "update", "--error-on=any"])
    return apt

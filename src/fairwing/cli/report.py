"""fairwing report"""

from pathlib import Path
from typing import Annotated

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import option
from fairwing.cli.status import Campaign
from fairwing.cli.watching import watching
from fairwing.errors import SetupError
from fairwing.source.ownership import own_roots
from fairwing.store.campaigns import Campaigns, opened
from fairwing.store.results import may_replace, write_all


def report(
    directory: Campaign = None,
    output: Annotated[Path, option("FILE", "Where the page goes.", "-o", "--output")] = Path(
        "report.html"
    ),
    lcov: Annotated[Path | None, option("FILE", "Also write the lines, in lcov's format.")] = None,
    own: Annotated[
        list[Path] | None, option("PATH", "Your own code, if not as in the last run. Repeatable.")
    ] = None,
) -> None:
    """Write one HTML page: findings, lines, constant data and blockers."""
    # Imported here, to keep Jinja out of every other command's start.
    from fairwing.report import lines, page
    from fairwing.report.contents import Contents

    roots = own_roots(own) if own else []
    with opened(directory) as campaigns, watching() as view:
        _check_destination(output, page.MARK, campaigns)
        if lcov:
            _check_destination(lcov, lines.LCOV_MARK, campaigns)
            if lcov.resolve() == output.resolve():
                raise SetupError(f"-o and --lcov both name {lcov}; give each a file of its own")
        view.busy("making the report")
        contents = Contents(campaigns, summary.replay_line, roots)
        files = {output: page.render(contents).encode()}
        if lcov:
            files[lcov] = "".join(lines.lcov(contents.files)).encode(errors="surrogateescape")
        write_all(files)
        for omission in contents.omissions:
            view.note(omission)
    for path in filter(None, [output, lcov]):
        terminal.line(f"wrote {path}")


def _check_destination(path: Path, mark: str, campaigns: Campaigns) -> None:
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise SetupError(f"cannot write {path}; give a file in a folder that exists")
    if any(folder.owns(path) for folder in campaigns.folders):
        raise SetupError(f"{path} belongs to the campaign; choose another name")
    if not may_replace(path, mark):
        raise SetupError(f"{path} is not from an earlier report; remove it, or choose another name")

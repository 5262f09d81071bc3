"""fairwing report"""

from pathlib import Path
from typing import Annotated

from fairwing import terminal
from fairwing.cli import summary
from fairwing.cli.options import option
from fairwing.cli.progress import watching
from fairwing.cli.status import Campaign
from fairwing.errors import SetupError
from fairwing.store.campaigns import Campaigns, opened
from fairwing.symbols.ownership import own_roots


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
        for path in filter(None, [output, lcov]):
            _check_destination(path, campaigns)
        view.busy("making the report")
        contents = Contents(campaigns, summary.replay_line, roots)
        output.write_text(page.render(contents), "utf-8")
        if lcov:
            lcov.write_text("".join(lines.lcov(contents.files)), "utf-8", "surrogateescape")
        for omission in contents.omissions:
            view.note(omission)
    for path in filter(None, [output, lcov]):
        terminal.result(terminal.one_line(f"wrote {path}"))


def _check_destination(path: Path, campaigns: Campaigns) -> None:
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise SetupError(f"cannot write {path}; give a file in a folder that exists")
    if any(folder.owns(path) for folder in campaigns.folders):
        raise SetupError(f"{path} belongs to the campaign; choose another name")

"""fairwing export"""

from pathlib import Path
from typing import Annotated

from fairwing import terminal
from fairwing.cli.options import option
from fairwing.cli.status import Campaign
from fairwing.errors import SetupError
from fairwing.export.cases import suites_of
from fairwing.export.native import export_native
from fairwing.export.output import Output
from fairwing.export.programs import as_harnesses, believed
from fairwing.export.python import export_python, is_python
from fairwing.export.ways import why_untestable
from fairwing.store.campaigns import opened


def export(
    folder: Annotated[Path, option("FOLDER", "Where the tests go.", "-o", "--output")],
    directory: Campaign = None,
) -> None:
    """Write each finding as a test that runs without Fairwing."""
    if folder.exists() and not folder.is_dir():
        raise SetupError(f"-o {folder} is a file; give a folder")
    with opened(directory) as campaigns:
        if any(each.owns(folder) for each in campaigns.folders):
            raise SetupError(f"{folder} belongs to the campaign; choose another folder")
        suites = suites_of((campaigns.name_of(each), each) for each in campaigns.folders)
    if not suites:
        terminal.result("there are no findings, so no tests were written")
        return
    output, missing = Output(folder), list[str]()
    for at, suite in enumerate(suites):
        reasons = [(case, why_untestable(suite, case)) for case in believed(suite, output)]
        suites[at] = suite._replace(cases=[case for case, reason in reasons if not reason])
        missing += (
            f"{case.finding.id} has no test, as {reason}. Keep its folder for fairwing replay"
            for case, reason in reasons
            if reason
        )
    suites = [each for each in suites if each.cases]
    for suite in (native := [each for each in suites if not is_python(each)]):
        for each in as_harnesses(suite, output):
            export_native(each, output)
    for suite in filter(is_python, suites):
        missing += export_python(suite, output)
    output.write()
    said = f"wrote {output.added} test{'s' * (output.added != 1)} to {folder}"
    if output.present:
        said += f", which had {output.present} already"
    terminal.line(said)
    if len(native) < len(suites):
        terminal.result(f"  {terminal.command_line(['pytest', folder])}")
    if native:
        configure = terminal.command_line(["cmake", "-S", folder, "-B", "build-fuzz"])
        terminal.result(f"  {configure} && cmake --build build-fuzz && ctest --test-dir build-fuzz")
    for note in output.notes:
        terminal.note(note)
    if missing:
        raise SetupError("\n".join(missing))

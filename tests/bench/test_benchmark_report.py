from pathlib import Path

from bench import results
from bench.report import write_report
from bench.results import Result, Trial

MEDIANS = {
    "sqlite": {"libfuzzer": 100, "aflpp": 50, "fairwing": 400},
    "zlib": {"libfuzzer": 50, "aflpp": 100, "fairwing": 100},
}


def test_the_report_compares_with_the_better_peer_of_each_target(tmp_path: Path) -> None:
    for target, medians in MEDIANS.items():
        for engine, middle in medians.items():
            for number, count in enumerate((middle - 1, middle, middle + 5), 1):
                trial = Trial("cold", 60, target, engine, number)
                timeline = [(0.0, 1), (15.0, count // 2), (60.0, count)]
                results.save(tmp_path, Result(trial, count, 600, 10, timeline=timeline))

    text = write_report(tmp_path, tmp_path / "out")

    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]
    assert ["sqlite", "100 (99-105)", "50 (49-55)", "400 (399-405)"] in rows
    assert ["fairwing", "sqlite", "libfuzzer", "3, 3", "4.00", "0.100", "1.00"] in rows
    assert ["fairwing", "zlib", "aflpp", "3, 3", "1.00", "1.000", "0.50"] in rows
    assert ["fairwing", "geometric mean", "", "", "2.00", "", ""] in rows
    assert ["fairwing", "zlib", "15 s", "60 s"] in rows
    assert (tmp_path / "out" / "coverage-cold-60s.png").read_bytes().startswith(b"\x89PNG")

"""A neutral build with a switch for each range check, which says what an input sets off."""

import mmap
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from bench.programs import ARCHIVER, CLANG, run
from bench.removed.checks import range_checks, rewritten
from bench.workspace import BENCH, BenchError
from fairwing.confinement.starting import Confinement, Starter

_REMOVED, _WATCHED, _RESTORED = range(3)  # as in judge.c
_DECLARATIONS = b"extern unsigned *judge_switches; int judge_violated(int);\n"
_FLAGS = ("-O2", "-w", "-fsanitize=address")


def build_judge(
    folder: Path, texts: Mapping[str, bytes], harness: Path, libraries: Sequence[str] = ()
) -> None:
    """From preprocessed files by name."""
    names = sorted({check.name for text in texts.values() for check in range_checks(text)})
    forms = {
        name: f"(judge_switches[{number}] && ({{}}) && judge_violated({number}))"
        for number, name in enumerate(names)
    }

    def compiled(name: str) -> Path:
        source, output = folder / f"{name}.judged.i", folder / f"{name}.o"
        source.write_bytes(_DECLARATIONS + rewritten(texts[name], forms.__getitem__))
        run([CLANG, *_FLAGS, "-c", source, "-o", output])
        source.unlink()
        return output

    with ThreadPoolExecutor(2) as compilers:
        run([ARCHIVER, "rcs", archive := folder / "judged.a", *compilers.map(compiled, texts)])
    inputs = [BENCH / "judge.c", harness, archive, *libraries]
    run([CLANG, *_FLAGS, *map(str, inputs), "-o", folder / "judge"])
    (folder / "checks.txt").write_text("\n".join(names))


class Judge:
    def __init__(
        self, names: list[str], process: "subprocess.Popen[bytes]", words: np.ndarray
    ) -> None:
        self.names, self._process = names, process
        self._numbers = {name: number for number, name in enumerate(names)}
        self._switches, self._violated_as = np.split(words, 2)

    def ending(self, file: Path, removed: Collection[str], switch: int = _REMOVED) -> str:
        """One of "passed", "crashed" and "hung"."""
        self._switches[:], self._violated_as[:] = _RESTORED, 0
        self._switches[[self._numbers[name] for name in removed]] = switch
        assert self._process.stdin and self._process.stdout
        self._process.stdin.write(bytes(file) + b"\n")
        self._process.stdin.flush()
        if not (answer := self._process.stdout.readline().decode().strip()):
            raise BenchError(f"The judge stopped at {file}.")
        return answer

    def violated(self, file: Path, removed: set[str]) -> list[str]:
        """Those of the removed checks that would have stopped it, in the order in which it ran."""
        self.ending(file, removed, _WATCHED)
        numbers = sorted(np.flatnonzero(self._violated_as), key=self._violated_as.__getitem__)
        return [self.names[number] for number in numbers if self.names[number] in removed]

    def credits(self, files: Iterable[Path], removed: set[str]) -> dict[str, Path]:
        """For each check, the first file that crashes without it and passes with it restored."""
        credited: dict[str, Path] = {}
        for file in files:
            suspects = [name for name in self.violated(file, removed) if name not in credited]
            if suspects and self.ending(file, removed) == "crashed":
                guilty = [
                    name for name in suspects if self.ending(file, removed - {name}) == "passed"
                ]
                credited |= dict.fromkeys(guilty, file)
        return credited


@contextmanager
def judge_in(folder: Path) -> Iterator[Judge]:
    names = (folder / "checks.txt").read_text().splitlines()
    with tempfile.NamedTemporaryFile() as shared:
        shared.write(np.full(2 * len(names), _RESTORED, np.uint32).tobytes())
        shared.flush()
        words = np.frombuffer(mmap.mmap(shared.fileno(), 0), np.uint32)
        judge, pipe = folder / "judge", subprocess.PIPE
        # A library's calls may write wherever an input says.
        with Starter(Confinement(writable=[Path(shared.name)]), judge) as starter:
            command = [str(judge), shared.name]
            with starter.start(command, {}, stdin=pipe, stdout=pipe) as process:
                yield Judge(names, process, words)

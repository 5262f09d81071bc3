"""libFuzzer's flags. runtime/libfuzzer/ reads those that the harness itself obeys."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from fairwing.options import FuzzOptions

# The default, and what it does here. The first are other names for options of `fairwing fuzz`.
_FLAGS: dict[str, tuple[int | str, str]] = {
    **{flag.name: (flag.default, flag.help) for flag in FuzzOptions.flags().values()},
    "malloc_limit_mb": (0, "Under a sanitizer, the limit on one allocation; 0 follows the above."),
    "detect_leaks": (1, "Under ASan, look for leaks."),
    "report_slow_units": (10, "Save an input that takes this many seconds."),
    "error_exitcode": (77, "The exit status for a failure."),
    "timeout_exitcode": (70, "The exit status for a timeout."),
    "close_fd_mask": (0, "Silence the target: 1 standard output, 2 standard error, 3 both."),
    "verbosity": (1, "0 prints no progress."),
    "print_final_stats": (0, "Print totals at the end."),
    "fork": (0, "This many workers."),
    "ignore_timeouts": (1, "With -fork, go on after a timeout."),
    "ignore_ooms": (1, "With -fork, go on after running out of memory."),
    "ignore_crashes": (0, "With -fork, go on after a crash."),
    "jobs": (0, "Workers, up to half the cores; the log goes to fuzz-0.log."),
    "workers": (0, "With -jobs, this many workers."),
    "reload": (1, "Pick up files that others add to the corpus."),
    "merge": (0, "Add to the first folder what the others add to its coverage."),
    "set_cover_merge": (0, "The same."),
    "minimize_crash": (0, "Shrink a crashing file."),
    "cleanse_crash": (0, "Blank the bytes that a crashing file does not need."),
    "create_missing_dirs": (0, "Make the folders that are not there."),
    "ignore_remaining_args": (0, "Leave the rest of the command line to the target."),
    "help": (0, "Print this."),
    "seed_inputs": ("", "Seed files, separated by commas, or @FILE that lists them."),
    "artifact_prefix": ("", "What the name of a saved failure starts with."),
    "exact_artifact_path": ("", "The whole name of a saved failure."),
    "stop_file": ("", "Stop once this file is there and not empty."),
}
# They tune a search that is not Fairwing's, or print what it does not have.
_IGNORED = re.compile(
    "len_control|shuffle|prefer_small|keep_seed|cross_over(_uniform_dist)?|mutate_depth|shrink"
    "|reduce_(inputs|depth)|use_(value_profile|cmp|memmem|counters|clang_coverage)|entropic(_.*)?"
    "|print_(funcs|pcs|coverage|full_coverage|corpus_stats)|handle_.*|fork_corpus_groups"
    "|purge_allocator_interval|trace_malloc|features_dir|mutation_graph_file|merge_control_file"
    "|(collect_)?data_flow(_trace)?|analyze_dict|dump_coverage|exit_on_(src_pos|item)"
)


class Flags:
    def __init__(
        self, arguments: Sequence[str], warn: Callable[[str], None], options: FuzzOptions
    ) -> None:
        self.numbers = {name: each for name, (each, _) in _FLAGS.items() if isinstance(each, int)}
        self.texts = {name: "" for name in _FLAGS if name not in self.numbers}
        self.paths: list[Path] = []
        for word in arguments:
            name, equals, value = word[1:].partition("=")
            if self.numbers["ignore_remaining_args"] or word.startswith("--"):
                continue  # the target's own
            if not word.startswith("-"):
                self.paths.append(Path(word))
            elif equals and name in self.numbers:  # as atol reads it
                digits = re.match(r"\s*[-+]?[0-9]{1,18}", value)
                self.numbers[name] = int(digits[0]) if digits else 0
            elif equals and name in self.texts:
                self.texts[name] = value
            elif not (equals and _IGNORED.fullmatch(name)):
                warn(f"WARNING: unrecognized flag '{word}'; use -help=1 to list all flags")
        self.options = options.with_flags({**self.numbers, **self.texts})

    def __getitem__(self, name: str) -> int:
        return self.numbers[name]


def usage(program: str) -> str:
    rows = [f" {name:<22} {default:<5} {text}" for name, (default, text) in _FLAGS.items()]
    return "\n".join(
        [
            "Usage:",
            f" {program} [-flag=value ...] [FOLDER ...]   fuzz; the first folder gets new inputs",
            f" {program} [-flag=value ...] FILE ...       replay",
            "",
            "This is Fairwing, with libFuzzer's flags. Those not listed are accepted and ignored.",
            "The harness is confined. --writable PATH, --network, --env NAME and --unconfined",
            "are as for `fairwing fuzz`.",
            "",
            *rows,
        ]
    )

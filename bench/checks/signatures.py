"""Harnesses that are written from the signatures of real libraries' functions."""

import json
import shutil

from bench.checks.scratch import scratch_folder, status_of, timed
from bench.programs import run
from bench.sources import prepare_source
from bench.tables import markdown
from bench.targets import Target, target_named
from bench.workspace import Workspace

_SECONDS = 30
_SNAPPY = "cmake . -DCMAKE_POLICY_VERSION_MINIMUM=3.5"
_SNAPPY += " -DSNAPPY_BUILD_TESTS=OFF -DSNAPPY_BUILD_BENCHMARKS=OFF"
_JSONCPP = Target("jsoncpp", "libjsoncpp", "src/lib_json/*.cpp", "-Iinclude")
_LIBRARIES = (
    (target_named("zlib"), "uncompr.c:uncompress compress.c:compress2"),
    (target_named("libwebp"), "src/dec/webp_dec.c:WebPGetInfo"),
    (target_named("demangle"), "libiberty/cp-demangle.c:is_gnu_v3_mangled_ctor"),
    (Target("cjson", "cjson", "cJSON.c", ""), "cJSON.c:cJSON_ParseWithLength cJSON.c:cJSON_Minify"),
    (
        Target("snappy", "snappy", "snappy.cc snappy-s*.cc", "-I. -DHAVE_CONFIG_H", (_SNAPPY,)),
        "snappy.cc:IsValidCompressedBuffer snappy.cc:Compress",
    ),
    (_JSONCPP, "src/lib_json/json_writer.cpp:valueToQuotedString"),
    (Target("tinyxml2", "tinyxml2", "tinyxml2.cpp", ""), "tinyxml2.cpp:XMLUtil::ToInt64"),
)


def signatures(work: Workspace) -> str:
    """Ten public functions, each fuzzed for 30 s as FILE:FUNCTION, with ASan and UBSan."""
    tables = []
    for library, functions in _LIBRARIES:
        tree = prepare_source(work, library)
        flags = [flag.replace("-I", f"-I{tree}/") for flag in library.flags.split()]
        for function in functions.split():
            words = [str(tree / function), *map(str, library.source_files(tree))]
            tables.append(
                f"[targets.{function.rpartition(':')[2]}]\ntime = {_SECONDS}\n"
                f"target = {json.dumps(words)}\ncflags = {json.dumps(flags)}\n"
            )
    with scratch_folder(work, "signatures") as folder:
        (folder / "fairwing.toml").write_text('jobs = "auto"\n' + "".join(tables))
        timed(["env", "-C", folder, shutil.which("fairwing") or "", "fuzz"], statuses=(0, 1))
        rows = [
            [name, *(f"{status[key]:,}" for key in ("executions", "edges", "findings"))]
            for name, status in status_of(folder / ".fairwing")["targets"].items()
        ]
        listing = run(["fairwing", "findings"], cwd=folder)
    return f"{markdown(['Function', 'executions', 'edges', 'findings'], rows)}\n\n{listing}"

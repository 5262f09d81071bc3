"""Writes a module's part of the source table."""

import base64
import collections
import hashlib
from collections.abc import Collection, Sequence
from typing import Any

from fairwing.abi import site_format, source_table
from fairwing.abi.source_table import Conduct, Role
from fairwing.compiler.llvm import Handle, Llvm
from fairwing.compiler.tables.places import Places
from fairwing.compiler.tables.roles import conduct_of


def add_source_table(
    llvm: Llvm,
    module: Handle,
    probed: dict[Handle, bool],
    never_returning: Collection[Handle],
    sanitizers: Sequence[str],
) -> None:
    """`probed` has each function that the module defines, and whether it is to get probes."""
    if sanitizers:
        record = site_format.encode({"sanitizers": sanitizers})
        llvm.add_unloaded(module, source_table.SECTION, record)
    if left_out := [llvm.name(at).decode(errors="replace") for at in probed if not probed[at]]:
        llvm.add_unloaded(module, source_table.SECTION, site_format.encode({"left_out": left_out}))
    places = Places(llvm)
    by_file: dict[str, list[Any]] = collections.defaultdict(list)
    for function, gets_probes in probed.items():
        file, _ = places.definition(function)
        if not file or source_table.is_system(file):
            continue
        roles = by_file[file]
        conduct: Conduct | None = Conduct(Role.FOREIGN)
        if gets_probes:
            conduct = conduct_of(llvm, function, function in never_returning)
        if conduct:
            roles.append([llvm.DISubprogramGetLine(llvm.GetSubprogram(function)), *conduct])
    if places.moved:
        record = site_format.encode({"moved": sorted(places.moved.items())})
        llvm.add_unloaded(module, source_table.SECTION, record)
    for file, roles in by_file.items():
        record = site_format.encode({"file": file, "functions": roles})
        llvm.add_unloaded(module, source_table.SECTION, record)
        if hashes := source_table.hash_lines(source_table.read_source(file)):
            record = site_format.encode({"file": file, "lines": base64.b64encode(hashes).decode()})
            group = f"__fairwing_lines_{hashlib.sha1(record).hexdigest()}"
            llvm.add_unloaded(module, source_table.SECTION, record, group)

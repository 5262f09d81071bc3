"""What the standard libraries' functions do, since their bodies cannot be read."""

import re

from fairwing.library.function.bodies import Usage

# The uses of each argument; the last stands for any more.
_ARGUMENTS: dict[str, list[Usage | None]] = {
    r"c?free|realloc(array)?|fclose|_Zd[la]Pv\w*": [Usage.FREED, None],
    r"[cm]alloc|_Zn[wa]m": [Usage.ALLOCATED],
    r"v?printf": [Usage.FORMAT, Usage.STRING],
    r"v?(f|d|as)printf|syslog": [None, Usage.FORMAT, Usage.STRING],
    r"v?sprintf": [Usage.FILLED, Usage.FORMAT, Usage.STRING],
    r"v?snprintf": [Usage.INDEXED, Usage.OFFSET, Usage.FORMAT, Usage.STRING],
    r"v?[sf]scanf": [Usage.STRING, Usage.FORMAT, None],
    r"st[rp]cpy|strcat": [Usage.FILLED, Usage.STRING],
    r"strncat": [Usage.FILLED, Usage.READ, Usage.OFFSET],
    r"mem(cpy|move)|strncpy": [Usage.COPIED, Usage.READ, Usage.OFFSET, None],
    r"memset": [Usage.COPIED, None, Usage.OFFSET, None],
    r"memcmp|bcmp|strn(case)?cmp": [Usage.READ, Usage.READ, Usage.OFFSET],
    r"memr?chr": [Usage.READ, None, Usage.OFFSET],
    r"strn(len|dup)": [Usage.READ, Usage.OFFSET],
    r"str(len|dup|(case)?(cmp|str)|coll|r?chr|c?spn|pbrk|to\w+)|ato(f|i|ll?)|f?puts": [
        Usage.STRING
    ],
    r"fread|fwrite": [Usage.INDEXED, Usage.OFFSET, Usage.OFFSET, None],
    r"fgets": [Usage.INDEXED, Usage.OFFSET, None],
    r"(f|un)?getc|get(line|delim)|f(eof|error|seeko?|tello?|flush|putc)|rewind|clearerr": [None],
    r"system|popen|exec[lv]p?e?|dlopen|getaddrinfo|gethostbyname"
    r"|(f|fre|gz)?open|opendir|creat|l?stat|access|mkdir|remove|rmdir|unlink|chdir|truncate"
    r"|close|dup2?|fdopen|fstat|fsync|ftruncate|fcntl|ioctl|lseek|isatty|kill|waitpid"
    r"|accept|bind|connect|listen|shutdown|(read|write)v": [Usage.OUTSIDE, None],
    r"p?read|recv(from)?": [Usage.OUTSIDE, Usage.INDEXED, Usage.OFFSET, None],
    r"p?write|send(to)?": [Usage.OUTSIDE, Usage.READ, Usage.OFFSET, None],
    r"rename|(sym)?link": [Usage.OUTSIDE],
    r"mmap": [None, None, None, None, Usage.OUTSIDE, None],
    r"_ZNS\w*\d(basic_[io]?fstream|basic_filebuf)I.*(C[12]|4open)E.*": [None, Usage.OUTSIDE, None],
    # Of std::string, string_view and the streams.
    r"_ZNK?St.*PKcm(RKS\w+)?": [None, Usage.READ, Usage.OFFSET, None],
    r"_Z(NK?St|StlsI).*PKc(RKS\w+)?": [None, Usage.STRING, None],
}


def _plain(symbol: str) -> str:
    """Without what the compiler and glibc's headers add to a name."""
    name = re.sub(r"^(llvm\.|__isoc\d\d_)|\..*|(64|_unlocked)$", "", symbol)
    return re.sub(r"^__(\w+?)(64)?_(chk|2)$", r"\1", name)


def is_standard(symbol: str) -> bool:
    return bool(re.match(r"llvm\.|__|_Z(NK?)?S[tabsiod]|abort$", symbol))


def uses_by(symbol: str, arguments: list[str]) -> list[set[Usage]] | None:
    """For each argument, if the function is known."""
    name = _plain(symbol)
    known = next((uses for at, uses in _ARGUMENTS.items() if re.fullmatch(at, name)), None)
    if known is None:
        return None
    listed = [known[min(at, len(known) - 1)] for at in range(len(arguments))]
    uses = [{each} if each else set() for each in listed]
    if Usage.OFFSET in listed:
        is_fixed = arguments[listed.index(Usage.OFFSET)].isdigit()
        for each in uses:
            if each & {Usage.COPIED, Usage.READ}:
                each.add(Usage.COPIED if is_fixed else Usage.INDEXED)
    return uses

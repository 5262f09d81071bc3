"""What the standard libraries' functions do, since their bodies cannot be read."""

import re

from fairwing.harnessing.bodies import Use

# The uses of each argument; the last stands for any more.
_ARGUMENTS: dict[str, list[Use | None]] = {
    r"c?free|realloc(array)?|fclose|_Zd[la]Pv\w*": [Use.FREED, None],
    r"[cm]alloc|_Zn[wa]m": [Use.ALLOCATED],
    r"v?printf": [Use.FORMAT, Use.STRING],
    r"v?(f|d|as)printf|syslog": [None, Use.FORMAT, Use.STRING],
    r"v?sprintf": [Use.FILLED, Use.FORMAT, Use.STRING],
    r"v?snprintf": [Use.INDEXED, Use.OFFSET, Use.FORMAT, Use.STRING],
    r"v?[sf]scanf": [Use.STRING, Use.FORMAT, None],
    r"st[rp]cpy|strcat": [Use.FILLED, Use.STRING],
    r"strncat": [Use.FILLED, Use.READ, Use.OFFSET],
    r"mem(cpy|move)|strncpy": [Use.COPIED, Use.READ, Use.OFFSET, None],
    r"memset": [Use.COPIED, None, Use.OFFSET, None],
    r"memcmp|bcmp|strn(case)?cmp": [Use.READ, Use.READ, Use.OFFSET],
    r"memr?chr": [Use.READ, None, Use.OFFSET],
    r"strn(len|dup)": [Use.READ, Use.OFFSET],
    r"str(len|dup|(case)?(cmp|str)|coll|r?chr|c?spn|pbrk|to\w+)|ato(f|i|ll?)|f?puts": [Use.STRING],
    r"fread|fwrite": [Use.INDEXED, Use.OFFSET, Use.OFFSET, None],
    r"fgets": [Use.INDEXED, Use.OFFSET, None],
    r"(f|un)?getc|get(line|delim)|f(eof|error|seeko?|tello?|flush|putc)|rewind|clearerr": [None],
    r"system|popen|exec[lv]p?e?|dlopen|getaddrinfo|gethostbyname"
    r"|(f|fre|gz)?open|opendir|creat|l?stat|access|mkdir|remove|rmdir|unlink|chdir|truncate"
    r"|close|dup2?|fdopen|fstat|fsync|ftruncate|fcntl|ioctl|lseek|isatty|kill|waitpid"
    r"|accept|bind|connect|listen|shutdown|(read|write)v": [Use.OUTSIDE, None],
    r"p?read|recv(from)?": [Use.OUTSIDE, Use.INDEXED, Use.OFFSET, None],
    r"p?write|send(to)?": [Use.OUTSIDE, Use.READ, Use.OFFSET, None],
    r"rename|(sym)?link": [Use.OUTSIDE],
    r"mmap": [None, None, None, None, Use.OUTSIDE, None],
    r"_ZNS\w*\d(basic_[io]?fstream|basic_filebuf)I.*(C[12]|4open)E.*": [None, Use.OUTSIDE, None],
    # Of std::string, string_view and the streams.
    r"_ZNK?St.*PKcm(RKS\w+)?": [None, Use.READ, Use.OFFSET, None],
    r"_Z(NK?St|StlsI).*PKc(RKS\w+)?": [None, Use.STRING, None],
}


def _plain(symbol: str) -> str:
    """Without what the compiler and glibc's headers add to a name."""
    name = re.sub(r"^(llvm\.|__isoc\d\d_)|\..*|(64|_unlocked)$", "", symbol)
    return re.sub(r"^__(\w+?)(64)?_(chk|2)$", r"\1", name)


def is_standard(symbol: str) -> bool:
    return bool(re.match(r"llvm\.|__|_Z(NK?)?S[tabsiod]|abort$", symbol))


def uses_by(symbol: str, arguments: list[str]) -> list[set[Use]] | None:
    """For each argument, if the function is known."""
    name = _plain(symbol)
    known = next((uses for at, uses in _ARGUMENTS.items() if re.fullmatch(at, name)), None)
    if known is None:
        return None
    listed = [known[min(at, len(known) - 1)] for at in range(len(arguments))]
    uses = [{each} if each else set() for each in listed]
    if Use.OFFSET in listed:
        is_fixed = arguments[listed.index(Use.OFFSET)].isdigit()
        for each in uses:
            if each & {Use.COPIED, Use.READ}:
                each.add(Use.COPIED if is_fixed else Use.INDEXED)
    return uses

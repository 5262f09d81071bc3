"""The libraries and programs: where each comes from, and which files to compile, and how."""

from dataclasses import dataclass, replace
from pathlib import Path

from bench.workspace import BENCH, BenchError


@dataclass(frozen=True)
class Target:
    name: str
    package: str  # Debian source package
    sources: str  # C files or globs in the source tree, separated by spaces
    flags: str  # for the library and the harness; paths are relative to the source tree
    configure: tuple[str, ...] = ()  # commands that generate headers and sources
    programs: tuple[str, ...] = ()  # what those commands need
    stubs: str = ""  # libc functions whose calls go to the harness's `stub_NAME` instead
    libraries: str = "-lm"
    arguments: str = ""  # for a whole program, which has no harness
    harness_of: str = ""  # another target, whose harness it shares

    @property
    def harness(self) -> Path:
        """For a whole program, what replays it on the neutral build."""
        stem = "program" if self.arguments else self.harness_of or self.name
        return BENCH / "harnesses" / f"{stem}.c"

    def source_files(self, tree: Path) -> list[Path]:
        files = []
        for pattern in self.sources.split():
            matches = sorted(tree.glob(pattern))
            if not matches:
                raise BenchError(f"{self.package} has no {pattern}; is this Debian 12?")
            files += matches
        return files

    def library_flags(self) -> list[str]:
        # Renaming at compile time leaves the engines' own calls to these functions alone.
        return [*self.flags.split(), *(f"-D{name}=stub_{name}" for name in self.stubs.split())]


def _c_files(folder: str, stems: str) -> str:
    return " ".join(f"{folder}{stem}.c" for stem in stems.split())


_SQLITE = Target(
    name="sqlite",
    package="sqlite3",
    configure=("./configure --disable-tcl --disable-readline", "make sqlite3.c"),
    programs=("tclsh",),
    sources="sqlite3.c",
    flags="-I. -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_TEMP_STORE=3"
    " -DSQLITE_PRINTF_PRECISION_LIMIT=100000",
)

_LIBXML2 = Target(
    name="libxml2",
    package="libxml2",
    # iconv goes too, because it loads converters from disk.
    configure=(
        "./configure --without-http --without-ftp --without-catalog --without-modules"
        " --without-iconv --without-icu --without-zlib --without-lzma --without-python"
        " --without-threads --without-debug --without-schemas --without-schematron"
        " --without-xpath --without-xptr --without-xinclude --without-c14n --without-reader"
        " --without-writer --without-legacy --without-docbook --without-html",
    ),
    sources=_c_files(
        "",
        "parser parserInternals tree valid SAX SAX2 buf chvalid dict encoding entities error"
        " globals hash list threads uri xmlIO xmlmemory xmlregexp xmlsave xmlstring xmlunicode",
    ),
    flags="-I. -Iinclude -DHAVE_CONFIG_H",
    stubs="rand_r",
)

_LIBPCAP = Target(
    name="libpcap",
    package="libpcap",
    configure=(
        "./configure --with-pcap=null --without-libnl --disable-usb --disable-dbus"
        " --disable-bluetooth --disable-rdma --disable-netmap --disable-remote"
        " ac_cv_netfilter_can_compile=no",
        "make grammar.c scanner.c",
    ),
    programs=("flex", "bison"),
    sources=_c_files(
        "",
        "gencode optimize grammar scanner nametoaddr etherent fmtutils bpf_filter pcap"
        " pcap-common pcap-null pcap-util pcap-usb-linux-common savefile sf-pcap sf-pcapng"
        " missing/strlcpy missing/strlcat",
    ),
    flags="-I. -DHAVE_CONFIG_H",
    stubs="getaddrinfo freeaddrinfo gethostbyname getnetbyname_r getprotobyname_r ether_hostton",
)

_LCMS = Target(
    name="lcms",
    package="lcms2",
    sources="src/*.c",
    flags="-Iinclude -DCMS_NO_PTHREADS",
    stubs="fopen",
)

_FREETYPE = Target(
    name="freetype",
    package="freetype",
    sources=_c_files(
        "src/",
        "truetype/truetype sfnt/sfnt autofit/autofit psaux/psaux cff/cff base/ftbase base/ftinit"
        " base/ftsystem base/ftdebug base/ftbitmap base/ftglyph base/ftmm bdf/bdf cid/type1cid"
        " gzip/ftgzip lzw/ftlzw pcf/pcf pfr/pfr pshinter/pshinter psnames/psnames raster/raster"
        " sdf/sdf smooth/smooth svg/svg type1/type1 type42/type42 winfonts/winfnt",
    ),
    flags="-Iinclude -DFT2_BUILD_LIBRARY",
)

_LIBPNG = Target(
    name="libpng",
    package="libpng1.6",
    configure=("cp scripts/pnglibconf.h.prebuilt pnglibconf.h",),
    sources=_c_files(
        "",
        "png pngerror pngget pngmem pngread pngrio pngrtran pngrutil pngset pngtrans"
        " pngwio pngwrite pngwtran pngwutil",
    ),
    flags="-I. -DPNG_ARM_NEON_OPT=0",
    # The system's zlib is not instrumented: it is a target of its own.
    libraries="-l:libz.a -lm",
)

_LIBPNG_CRC = replace(
    _LIBPNG, name="libpng-crc", flags=f"{_LIBPNG.flags} -DCHECKS_CRC", harness_of="libpng"
)

_MBEDTLS = Target(
    name="mbedtls",
    package="mbedtls",
    sources="library/*.c",
    flags="-Iinclude -Ilibrary",
)

_LIBJPEG = Target(
    name="libjpeg",
    package="libjpeg-turbo",
    configure=("cmake -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DWITH_SIMD=0 -DWITH_TURBOJPEG=0 .",),
    programs=("cmake",),
    sources=_c_files(
        "",
        "jaricom jcomapi jdapimin jdapistd jdarith jdatasrc jdcoefct jdcolor jddctmgr jdhuff"
        " jdinput jdmainct jdmarker jdmaster jdmerge jdphuff jdpostct jdsample jerror jidctflt"
        " jidctfst jidctint jidctred jmemmgr jmemnobs jquant1 jquant2 jsimd_none jutils",
    ),
    flags="-I.",
)

_LIBWEBP = Target(
    name="libwebp",
    package="libwebp",
    sources="src/dec/*.c "
    + _c_files("src/dsp/", "alpha_processing cpu dec dec_clip_tables filters lossless rescaler")
    + " src/dsp/upsampling.c src/dsp/yuv.c "
    + _c_files(
        "src/utils/",
        "bit_reader_utils color_cache_utils filters_utils huffman_utils quant_levels_dec_utils"
        " random_utils rescaler_utils thread_utils utils",
    ),
    # With an empty configuration it has only its portable code.
    configure=("touch src/webp/config.h",),
    flags="-I. -DHAVE_CONFIG_H",
)

_ZLIB = Target(
    name="zlib",
    package="zlib",
    sources=_c_files("", "adler32 crc32 deflate inffast inflate inftrees trees zutil"),
    flags="-I. -DZLIB_CONST",
)

_DEMANGLE = Target(
    name="demangle",
    package="binutils",
    sources="libiberty/cp-demangle.c",
    flags="-Iinclude -DHAVE_STDLIB_H -DHAVE_STRING_H -DHAVE_ALLOCA_H -DHAVE_LIMITS_H",
)

_LIBEXIF = Target(
    name="libexif",
    package="libexif",
    configure=("touch config.h", "cp /usr/include/stdint.h libexif/_stdint.h"),
    sources="libexif/*.c libexif/*/*.c",
    flags='-I. -DGETTEXT_PACKAGE="" -DLOCALEDIR="" -DHAVE_LOCALTIME_R',
)

_ZSTD = Target(
    name="zstd",
    package="libzstd",
    sources="lib/common/*.c lib/decompress/*.c",
    flags="-Ilib -DZSTD_DISABLE_ASM -DDYNAMIC_BMI2=0 -DZSTD_TRACE=0",
)

_LIBTIFF = Target(
    name="libtiff",
    package="tiff",
    # Without the codecs that are other libraries.
    configure=(
        "cmake -Dzlib=OFF -Dlibdeflate=OFF -Djpeg=OFF -Dold-jpeg=OFF -Djbig=OFF -Dlerc=OFF"
        " -Dlzma=OFF -Dzstd=OFF -Dwebp=OFF -Dpixarlog=OFF -Dcxx=OFF -Dtiff-tools=OFF"
        " -Dtiff-tests=OFF -Dtiff-contrib=OFF -Dtiff-docs=OFF -B configured",
    ),
    programs=("cmake",),
    sources=_c_files(
        "libtiff/tif_",
        "aux close codec color compress dir dirinfo dirread dirwrite dumpmode error extension fax3"
        " fax3sm flush getimage hash_set luv lzw next open packbits predict print read strip swab"
        " thunder tile unix version warning write",
    ),
    flags="-Iconfigured/libtiff -Ilibtiff",
)

_OPENJPEG = Target(
    name="openjpeg",
    package="openjpeg2",
    configure=(
        "cmake -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DBUILD_CODEC=OFF -DOPJ_USE_THREAD=OFF"
        " -B configured",
    ),
    programs=("cmake",),
    sources=_c_files(
        "src/lib/openjp2/",
        "bio cio dwt event function_list ht_dec image invert j2k jp2 mct mqc openjpeg opj_clock"
        " opj_malloc pi sparse_array t1 t2 tcd tgt thread",
    ),
    flags="-Iconfigured/src/lib/openjp2 -Isrc/lib/openjp2",
)

_XMLLINT = replace(
    _LIBXML2,
    name="xmllint",
    sources=f"{_LIBXML2.sources} xmllint.c",
    stubs="",
    arguments="--nonet @@",
)

_READELF = Target(
    name="readelf",
    package="binutils",
    configure=(
        "./configure --disable-nls --disable-libctf --without-debuginfod --without-zstd"
        " --without-msgpack --with-system-zlib --disable-werror CFLAGS=-O0",
        "make -j2 configure-binutils configure-bfd all-libiberty",
        "make -C bfd bfd.h bfdver.h",
    ),
    sources=_c_files("binutils/", "readelf dwarf elfcomm unwind-ia64 demanguse version")
    + " "
    + _c_files("libsframe/", "sframe sframe-dump sframe-error"),
    flags='-Ibinutils -Ibfd -Iinclude -Ilibctf -DHAVE_CONFIG_H -DLOCALEDIR=""',
    libraries="{source}/libiberty/libiberty.a -l:libz.a",
    arguments="-a @@",
)

_LIBRARIES = (_SQLITE, _LIBXML2, _LIBPCAP, _LCMS, _FREETYPE, _LIBPNG, _ZLIB, _DEMANGLE)
_SEEDED = (_LIBPNG_CRC, _MBEDTLS, _LIBJPEG, _LIBWEBP, _LIBEXIF, _ZSTD, _LIBTIFF, _OPENJPEG)
TARGETS = {target.name: target for target in (*_LIBRARIES, *_SEEDED, _XMLLINT, _READELF)}
# Each has an Atheris script in harnesses/python/. The name is that of the package that is measured.
PYTHON_TARGETS = ("tomllib", "yaml", "html5lib", "sqlparse", "pycparser")


def target_named(name: str) -> Target:
    if name not in TARGETS:
        raise BenchError(f"No target is called {name!r}. Choose from: {', '.join(TARGETS)}.")
    return TARGETS[name]

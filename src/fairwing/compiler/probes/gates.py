"""The fast paths that are inlined at each probe. Their slow paths are in runtime/linked/.

They are written in IR because nothing optimises them after inlining, so each instruction counts,
and because IR text needs no further run of clang for each source file.
"""

import re

from fairwing.abi.feature_kinds import CALLEE_MARKS

MOST_WIDE_BITS = 512
_WIDE = f"i{MOST_WIDE_BITS}"
_FIXED_SIZE = 8  # FW_FIXED_SIZE


def _field(name: str, index: int) -> str:
    """Reads a word of `struct fw_module`."""
    address = (
        f"getelementptr inbounds ([5 x i64], [5 x i64]* @__fairwing_module, i64 0, i64 {index})"
    )
    return f"%{name} = load i64, i64* {address}, align 8, !nosanitize !0"


def _call_if(condition: str, call: str, convention: str = "preserve_mostcc") -> str:
    return f"""
  br i1 %{condition}, label %slow, label %done, !prof !1, !nosanitize !0
slow:
  call {convention} void {call}, !nosanitize !0
  br label %done
done:
  ret void"""


# A saturated mark has its top bit set.
_SITE_IS_OPEN = """
  %mark = load i16, i16* %site, align 2, !nosanitize !0
  %open = icmp sge i16 %mark, 0"""


def _comparison(kind: str) -> str:
    arguments = "i64 %a, i64 %b, i32 %shape, i16* %site"
    return f"""
declare hidden preserve_mostcc void @__fairwing_{kind}(i64, i64, i32, i16*) nounwind
define void @fairwing.{kind}({arguments}) #0 {{
  {_SITE_IS_OPEN}
  {_call_if("open", f"@__fairwing_{kind}({arguments})")}
}}"""


def _loaded_comparison(name: str, origins: list[str]) -> str:
    """Calls if the site is open, or if one of `origins` is static and so has a slot of its own."""
    arguments = "i64 %a, i64 %b, i32 %shape, i16* %site, i8* %left, i8* %right"
    tests, condition = "", "open"
    for origin in origins:
        tests += f"""
  %{origin}.address = ptrtoint i8* %{origin} to i64
  %{origin}.offset = sub i64 %{origin}.address, %start
  %{origin}.static = icmp ult i64 %{origin}.offset, %size
  %{origin}.wanted = or i1 %{origin}.static, %{condition}"""
        condition = f"{origin}.wanted"
    return f"""
define void @fairwing.{name}_loaded({arguments}) #0 {{
  {_SITE_IS_OPEN}
  {_field("start", 0)}
  {_field("size", 1)}
  {tests}
  {_call_if(condition, f"@__fairwing_loaded({arguments})")}
}}"""


def _extreme(name: str, parameters: str, prelude: str = "") -> str:
    """Calls if the magnitude of %value has more bits than the mark. Zero has one."""
    return f"""
define void @fairwing.{name}({parameters}i32 %kind, i16* %site) #0 {{
  {prelude}
  %mark = load i16, i16* %site, align 2, !nosanitize !0
  %wide = zext i16 %mark to i64
  %bits = and i64 %wide, 63
  %sign = ashr i64 %value, 63
  %magnitude = xor i64 %value, %sign
  %odd = or i64 %magnitude, 1
  %rest = lshr i64 %odd, %bits
  %new = icmp ne i64 %rest, 0
  {_call_if("new", "@__fairwing_extreme(i64 %magnitude, i32 %kind, i16* %site)")}
}}"""


_DEPTH = """
  %top.address = load i64, i64* @__fairwing_stack, align 8, !nosanitize !0
  %top.pointer = inttoptr i64 %top.address to i64*
  %top = load i64, i64* %top.pointer, align 8, !nosanitize !0
  %frame = call i8* @llvm.frameaddress.p0i8(i32 0)
  %here = ptrtoint i8* %frame to i64
  %value = sub i64 %top, %here"""

_TEXT = f"""
@__fairwing_module = external hidden global [5 x i64]
@__fairwing_stack = external hidden global i64
declare i8* @llvm.frameaddress.p0i8(i32)
declare hidden preserve_mostcc void @__fairwing_extreme(i64, i32, i16*) nounwind
declare hidden void @__fairwing_text(i8*, i32, i16*) nounwind
declare hidden preserve_mostcc void @__fairwing_loaded(i64, i64, i32, i16*, i8*, i8*) nounwind
declare hidden preserve_mostcc void @__fairwing_load(i8*, i32) nounwind
declare hidden preserve_mostcc void @__fairwing_switch(i64, i32, i16*, i64*) nounwind
declare hidden void @__fairwing_region(i8*, i64, i8*, i64, i32, i16*) nounwind
declare hidden void @__fairwing_indirect(i8*, i8*, i8*, i64, i16*) nounwind

; Stops at 254, so that 256 hits do not read as none. Stopping at 255 takes one more instruction.
define void @fairwing.count(i8* %counter) #0 {{
  %old = load i8, i8* %counter, align 1, !nosanitize !0
  %below = icmp ult i8 %old, 254
  %step = zext i1 %below to i8
  %new = add i8 %old, %step
  store i8 %new, i8* %counter, align 1, !nosanitize !0
  ret void
}}
{_comparison("equal")}
{_comparison("order")}

{_loaded_comparison("left", ["left"])}
{_loaded_comparison("right", ["right"])}
{_loaded_comparison("both", ["left", "right"])}

; A load from a variable of this module: test the cell's own mark.
define void @fairwing.own_load(i8* %pointer, i32 %bits) #0 {{
  {_field("start", 2)}
  {_field("size", 3)}
  %address = ptrtoint i8* %pointer to i64
  %offset = sub i64 %address, %start
  %static = icmp ult i64 %offset, %size
  br i1 %static, label %test, label %done, !prof !2, !nosanitize !0
test:
  {_field("marks.address", 4)}
  %marks = inttoptr i64 %marks.address to i16*
  %cell = getelementptr i16, i16* %marks, i64 %offset
  %mark = load i16, i16* %cell, align 2, !nosanitize !0
  %score = trunc i32 %bits to i16
  %new = icmp ult i16 %mark, %score
  {_call_if("new", "@__fairwing_load(i8* %pointer, i32 %bits)")}
}}

; A load through any other pointer: most are to the heap, which one range test rules out.
define void @fairwing.any_load(i8* %pointer, i32 %bits) #0 {{
  {_field("start", 0)}
  {_field("size", 1)}
  %address = ptrtoint i8* %pointer to i64
  %offset = sub i64 %address, %start
  %static = icmp ult i64 %offset, %size
  {_call_if("static", "@__fairwing_load(i8* %pointer, i32 %bits)")}
}}

define void @fairwing.switch(i64 %value, i32 %width, i16* %sites, i64* %cases, i16* %site) #0 {{
  {_SITE_IS_OPEN}
  {_call_if("open", "@__fairwing_switch(i64 %value, i32 %width, i16* %sites, i64* %cases)")}
}}

define void @fairwing.region(i8* %a, i64 %m, i8* %b, i64 %n, i32 %flags, i16* %site) #0 {{
  call void @__fairwing_region(i8* %a, i64 %m, i8* %b, i64 %n, i32 %flags, i16* %site),
    !nosanitize !0
  ret void
}}

define void @fairwing.indirect(i8* %callee, i8* %a, i8* %b, i64 %size, i16* %site) #0 {{
  call void @__fairwing_indirect(i8* %callee, i8* %a, i8* %b, i64 %size, i16* %site), !nosanitize !0
  ret void
}}

{_extreme("extreme", "i64 %value, ")}
{_extreme("product", "i64 %a, i64 %b, ", "%value = mul i64 %a, %b")}
{_extreme("depth", "", _DEPTH)}

define void @fairwing.text(i8* %text, i32 %kind, i16* %site) #0 {{
  call void @__fairwing_text(i8* %text, i32 %kind, i16* %site), !nosanitize !0
  ret void
}}

; Functions are aligned to 16 bytes, and the bits above those do not change from run to run.
define void @fairwing.callee(i8* %callee, i32 %kind, i16* %sites) #0 {{
  %address = ptrtoint i8* %callee to i64
  %line = lshr i64 %address, 4
  %index = and i64 %line, {CALLEE_MARKS - 1}
  %site = getelementptr i16, i16* %sites, i64 %index
  %mark = load i16, i16* %site, align 2, !nosanitize !0
  %new = icmp eq i16 %mark, 0
  {_call_if("new", "@__fairwing_extreme(i64 0, i32 %kind, i16* %site)")}
}}

; Not inlined, so that no sanitizer guards its two variables.
define internal void @fairwing_wide({_WIDE} %a, {_WIDE} %b, i64 %size, i16* %site) #1 {{
  %left = alloca {_WIDE}
  %right = alloca {_WIDE}
  store {_WIDE} %a, {_WIDE}* %left
  store {_WIDE} %b, {_WIDE}* %right
  %x = bitcast {_WIDE}* %left to i8*
  %y = bitcast {_WIDE}* %right to i8*
  call void @__fairwing_region(i8* %x, i64 %size, i8* %y, i64 %size, i32 {_FIXED_SIZE}, i16* %site)
  ret void
}}

define void @fairwing.wide({_WIDE} %a, {_WIDE} %b, i64 %size, i16* %site) #0 {{
  {_SITE_IS_OPEN}
  {_call_if("open", f"@fairwing_wide({_WIDE} %a, {_WIDE} %b, i64 %size, i16* %site)", "ccc")}
}}

attributes #0 = {{ alwaysinline nounwind }}
attributes #1 = {{ noinline nounwind }}
!0 = !{{}}
!1 = !{{!"branch_weights", i32 1, i32 2000}}
!2 = !{{!"branch_weights", i32 2000, i32 1}}
"""


def source(typed_pointers: bool) -> bytes:
    text = _TEXT if typed_pointers else re.sub(r"(i\d+|\[5 x i64\])\*", "ptr", _TEXT)
    return text.encode()


NAMES = re.findall(r"define void @fairwing\.(\w+)", _TEXT)
HELPER = b"fairwing_wide"  # which inlining leaves behind

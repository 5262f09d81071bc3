"""The report in a real browser, the summary, and the live view in a real terminal."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import (
    BIN,
    fairwing,
    fuzz,
    harness,
    line_of,
    run,
    seeds,
    start_fuzzing,
    status,
    wait_until,
    write,
)

MARKUP = "<img src=x onerror=window.attacked=1></script><script>window.attacked=1</script>"
PARSER = harness(
    f"""
    // {MARKUP}
    if (STARTS("BUG!")) assert(!"{MARKUP}");
    if (size < 12 || !STARTS("HDR")) return 0;
    sink = classes[data[3] % 8];
    if (is_secret(data) && !strcmp((const char *)data, "a keyword")) sink = 2; // small blocker
    uint32_t sum = 1;
    for (int i = 3; i < 9; i++) sum = (sum ^ sum >> 15) * 0x2c1b3c6d + (data[i] | 1) * 0x297a2d39;
    if (((sum ^ sum >> 13) * 0x85ebca6b | 0ull) * 0x9e3779b97f4a7c15 == 0x1badc0de8badf00d) // the gate
      body(data + 9);
    """,
    """
    const short classes[32] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    NOINLINE __attribute__((no_sanitize("coverage"))) int is_secret(const uint8_t *d) { return d[0] == 0; }
    NOINLINE void field(int x) { if (x == 1) sink = 1; else if (x == 70) puts("a"); if (x > 90) sink = 5; } // behind
    NOINLINE void body(const uint8_t *d) { for (int i = 0; i < 3; i++) { if (d[i] & 1) field(d[i]); if (d[i] == 8) return; } }
    """,
)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # No name resolves, so that the browser's own services reach nothing either.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium", args=arguments
        )


@pytest.fixture
def opened(browser):
    """Opens report.html. Nothing may go wrong there, be requested, or run that came from the target."""
    page, troubles = browser.new_page(offline=True), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(str(error)))
    page.on(
        "request", lambda request: request.is_navigation_request() or troubles.append(request.url)
    )
    yield lambda: page.goto(Path("report.html").resolve().as_uri()) and page
    assert troubles == []
    assert page.evaluate("[window.attacked, document.images.length, document.scripts.length]") == [
        None,
        0,
        2,
    ]
    page.close()


def test_a_report_shows_findings_blockers_lines_and_data(opened):
    Path("<b>parser.c").write_text(PARSER)
    summary = fuzz("<b>parser.c", "--sanitize", "none", runs=300_000, expect=1).stdout
    gate = line_of(PARSER, "// the gate")
    assert re.search(rf"blockers +<b>parser.c:{gate} in LLVMFuzzerTestOneInput", summary)
    fairwing("report", "out", "--lcov", "lines.info")
    hits = dict(re.findall(r"DA:(\d+),(\d+)", Path("lines.info").read_text()))
    assert (int(hits[str(gate)]) > 100, hits[str(line_of(PARSER, "// behind"))]) == (True, "0")

    page = opened()
    expect(page.locator("#overview polyline")).to_have_count(2)
    expect(page.locator("#overview table")).to_contain_text("Masked havoc")
    page.click("nav >> text=Findings")
    expect(page.locator("#overview")).to_be_hidden()
    for text in (MARKUP, "42 55 47 21", "fairwing replay", "#3 "):
        expect(page.locator("#findings")).to_contain_text(text)

    page.click("nav >> text=Blockers")
    top = page.locator("#blockers details").first
    expect(top.locator("summary")).to_contain_text(f"<b>parser.c:{gate}")
    expect(top.locator(".wanted")).to_have_text(re.compile("0x[0-9a-f]{12}"))
    assert [cell[0] for cell in top.locator(".mask .fixed").all_inner_texts()[:3]] == list("HDR")
    top.locator("summary a").click()
    expect(page.locator("#lines .here")).to_contain_text("// the gate")
    expect(page.locator("#lines")).to_contain_text(f"// {MARKUP}")
    expect(page.locator("#lines .h0").first).to_contain_text("// behind")
    page.click("#next-missed")
    expect(page.locator("#lines .here.h0")).to_be_visible()

    page.click("nav >> text=Constant data")
    expect(page.locator("#tables")).to_contain_text("classes: 8 of 32")
    page.wait_for_function(  # one row of 32 squares, which a canvas never drawn on is not
        "() => (({ width, height }) => height > 0 && width === 32 * height)"
        "(document.querySelector('canvas'))"
    )
    page.fill("#data input", "keyword")
    expect(page.locator("#strings code:visible")).to_have_text(["a keyword"])
    page.set_viewport_size({"width": 360, "height": 700})
    for tab in page.locator("nav a").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_page_of_a_package_leads_with_what_was_reached_and_sets_doubts_apart(opened):
    write(
        rows_py=f"""
        def split(text: str) -> str:
            if "=" in text:
                key, value = text.split("=")  # {MARKUP}
            return text
        def pick(number: int) -> int:
            return [1, 2][number]
        def never(text: str) -> str:
            raise NotImplementedError("no")
        """
    )
    fuzz("rows.py", runs=5000, expect=1)
    fairwing("report", "out")
    page, lines = opened(), status()["lines"]
    lead = page.locator(".lead")
    expect(lead).to_contain_text(f"{lines['reached']} of {lines['total']}")
    expect(lead).to_contain_text(
        re.compile(r"Public functions reached67% 2 of 3.*1 in doubt", re.S)
    )
    expect(page.locator("#untested")).to_contain_text("never")
    page.click("nav >> text=Findings")
    expect(page.locator("#doubted summary")).to_contain_text("out of range")
    (believed,) = page.locator("#findings > details").all()
    expect(believed.locator(".call")).to_have_text("rows.split('==')")
    expect(believed.locator(".condition").first).to_contain_text("It fails")


def test_findings_of_one_cause_are_shown_together_with_the_bytes_that_matter(opened):
    write(
        t_py=f"""
        def f(data):
            if len(data) == 3 and data[0] != 7:  # {MARKUP}
                count = data[1]
                if count < 2:
                    return
                if data[0] == 97:
                    return [0, 1, 2, 3][count]
                if data[0] == 98:
                    return "abcd"[count]
        """
    )
    fuzz("t.py:f", "--seeds", seeds(b"a<.", b"b<."), runs=3, expect=1)
    fairwing("report", "out")
    page = opened()
    expect(page.locator(".lead")).to_contain_text("of about 1 cause")
    expect(page.locator(".cause > details")).to_have_count(2)
    expect(page.locator(".cause > p")).to_contain_text(
        "count, read from byte 1 at t.py:5, is above 3"
    )
    assert page.locator(".cause .hex mark").all_text_contents() == ["61 3c", "62 3c"]


def test_a_python_campaign_is_reported_while_it_runs_and_without_its_source(opened):
    write(
        t_py="import zlib\nKINDS = {b'a': 1, b'b': 2, 1.5: 0, 7: 3}\ndef target(data):\n  KINDS.get(data[:1])\n  if zlib.crc32(data) == 1 << 40:\n    return 1 if data else 2"
    )
    with start_fuzzing("t.py:target") as campaign:
        wait_until(
            lambda: (
                "wrote" in (result := fairwing("report", "out", expect=None)).stdout
                and not result.stderr
            )
        )
        campaign.terminate()
    Path("t.py").unlink()
    fairwing("report", "out")
    page = opened()
    expect(page.locator("#blockers")).to_contain_text("t.py:5 in target wants 0x10000000000")
    expect(page.locator("#tables")).to_contain_text("t.KINDS: 2 of 3")
    page.click("nav >> text=Source")
    expect(page.locator("#problem")).to_contain_text("Its source cannot be read")


@pytest.mark.parametrize(
    ("flags", "reason"), [(["-g0"], "has no debug information"), (["-s"], "is stripped")]
)
def test_a_reduced_report_says_why(build, flags, reason):
    fuzz(build(PARSER, *flags), runs=10)
    assert reason in fairwing("report", "out").stderr
    assert reason in Path("report.html").read_text()
    assert (
        "belongs to the campaign"
        in fairwing("report", "out", "-o", "out/campaign.db", expect=2).stderr
    )


@pytest.mark.parametrize(
    ("body", "runs", "advice"),
    [
        ("if (size) usleep(20000);", 70, "very slow"),
        ("if (size != 3) return -1;", 3000, "rejected"),
        (
            'static int turn; switch (turn++ % 4) { case 0: puts("a"); break; case 1: sink = 1; break; case 2: getpid(); }',
            2_000_000,
            "unstable",
        ),
        ("if (size > 9 && data[3] == 1) sink = getpid();", 3000, None),
    ],
)
def test_advice_is_given_only_when_something_is_plainly_wrong(body, runs, advice):
    write(a_c=harness(body))
    run("fairwing-cc", "a.c", "-o", "harness")
    given = re.findall(
        "^advice +(.*)", fuzz("./harness", "--seeds", seeds(b"abc"), runs=runs).stdout, re.MULTILINE
    )
    assert [advice in each for each in given] == ([True] if advice else [])


def test_the_live_view_fits_the_terminal_and_gives_it_back(build):
    tmux = ["tmux", "-u", "-f", "/dev/null", "-S", "socket"]
    target = build(
        harness(
            'if (STARTS("BUG!")) { fputs("Assertion [red]\\x1b[2J failed", stderr); abort(); } if (size > 5) sink = 1;'
        )
    )
    command = f"{BIN / 'fairwing'} fuzz {target} --out out --time 1h; echo ended $?; sleep 60"
    environment = os.environ | {"LANG": "C.UTF-8", "SHELL": "/bin/bash"}
    subprocess.run(
        [*tmux, "new", "-d", "-x", "80", "-y", "24", f"trap : INT; {command}"],
        env=environment,
        check=True,
    )

    def screen_with(text):
        screen = subprocess.run(
            [*tmux, "capture-pane", "-p"], capture_output=True, text=True
        ).stdout
        return re.search(text, screen, re.DOTALL) and screen

    try:
        screen = wait_until(
            lambda: screen_with(r"╭.*LLVMFuzzerTestOneInput, harness.c:\d+.*findings +1.*╰")
        )
        assert (
            screen.count("╭") == 1
            and "last new edge" in screen
            and "Assertion [red]\\x1b[2J" in screen
        )
        subprocess.run([*tmux, "send-keys", "C-c"], check=True)
        assert "│" not in wait_until(lambda: screen_with("ended 1"))
        assert subprocess.check_output([*tmux, "display", "-p", "#{cursor_flag}"]) == b"1\n"
    finally:
        subprocess.run([*tmux, "kill-server"])

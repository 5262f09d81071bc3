"""For each planted bug, a call with concrete values that sets it off."""

import warnings
from collections.abc import Callable
from functools import partial

import nested
import numbers_
import sequences
import strings


def _test(test, *arguments) -> Callable[[], None]:
    def run() -> None:
        with warnings.catch_warnings():
            # Hypothesis warns of assume() in a test that it is not running itself.
            warnings.filterwarnings("ignore", message="Using `assume` outside")
            test.hypothesis.inner_test(*arguments)

    return run


def _steps(machine_class, *steps) -> Callable[[], None]:
    def run() -> None:
        machine = machine_class()
        for name, *arguments in steps:
            getattr(machine, name)(*arguments)

    return run


WITNESSES: dict[str, Callable[[], None]] = {
    "strings:parse_header": partial(strings.parse_header, "Transfer-Encoding: chunked, gzip"),
    "strings:test_split_words": _test(strings.test_split_words, "echo \\"),
    "strings:test_version_key": _test(strings.test_version_key, "1.2.3-beta.1"),
    "strings:render_field": partial(strings.render_field, "Dear {{name|initial}}", " "),
    "strings:resolve_static": partial(strings.resolve_static, "/static/%2e%2e/settings"),
    "numbers_:test_summarise": _test(numbers_.test_summarise, [1e308, 1e308]),
    "numbers_:order_total": partial(numbers_.order_total, 1000, 12, 3300),
    "numbers_:test_local_time": _test(numbers_.test_local_time, -400 * 86_400 - 330 * 60, 330),
    "numbers_:map_tile": partial(numbers_.map_tile, -85.055, 10.0, 12),
    "numbers_:plan_read": partial(numbers_.plan_read, (1 << 44) + 4196, -8292, 8192, 4096),
    "nested:test_merge_settings": _test(nested.test_merge_settings, {"paths": []}, {"paths": {}}),
    "nested:quote_shipment": partial(
        nested.quote_shipment,
        nested.Shipment(
            nested.Service.EXPRESS,
            nested.Address(country="GB", postcode="BT1 1AA"),
            [nested.Parcel(500, False), nested.Parcel(1200, True)],
        ),
    ),
    "nested:test_simplify": _test(nested.test_simplify, (">>", ("<<", "x", 40), 40)),
    "nested:list_marker": partial(
        nested.list_marker, nested.Element("li", {"value": "iv"}, nested.Element("ol", {}, None))
    ),
    "nested:test_busy_spans": _test(
        nested.test_busy_spans,
        [
            nested.Booking("studio", 600, 30, 0),
            nested.Booking("studio", 750, 45, 2),
            nested.Booking("studio", 375, 60, -5),
        ],
    ),
    "sequences:CacheMachine": _steps(
        sequences.CacheMachine,
        ("put", 0, 0),
        ("pin", 0),
        ("put", 1, 0),
        ("put", 2, 0),
        ("put", 3, 0),
    ),
    "sequences:LedgerMachine": _steps(
        sequences.LedgerMachine, ("deposit", 5000), ("hold", 1200), ("withdraw", 3625)
    ),
    "sequences:MailboxMachine": _steps(
        sequences.MailboxMachine,
        ("create", "Trash"),
        ("select", "Trash"),
        ("append",),
        ("delete", "Trash"),
    ),
    "sequences:RingMachine": _steps(
        sequences.RingMachine, ("write", 4000), ("read", 3000), ("write", 500), ("resize", 1500)
    ),
    "sequences:SubscriptionMachine": _steps(
        sequences.SubscriptionMachine,
        ("handle", "start_trial"),
        ("handle", "pay"),
        ("handle", "pause"),
        ("change_plan", 3),
        ("handle", "resume"),
        ("change_plan", 1),
        ("handle", "decline"),
        ("handle", "pay"),
    ),
}

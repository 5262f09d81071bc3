"""Strategies for Pydantic's own field types, of which Hypothesis knows nothing."""

import datetime
import sys
from typing import Any

from hypothesis import strategies as st

_LONG_AGO, _FAR_OFF = datetime.datetime(2020, 1, 1), datetime.datetime(2200, 1, 1)
_SCHEMES = ["https", "http"]


def _addresses(schemes: list[str]) -> st.SearchStrategy[str]:
    word = st.text("abcdefghijklmnopqrstuvwxyz0123456789", min_size=1, max_size=12)
    port = st.just("") | st.integers(1, 65535).map(":{}".format)
    return st.builds("{}://a{}.test{}/{}".format, st.sampled_from(schemes), word, port, st.text())


def strategy_of(kind: Any) -> st.SearchStrategy[Any] | None:
    """Of values that such a field holds once it has been validated. None for another class."""
    name, zones = kind.__name__, st.just(datetime.UTC) | st.timezones()
    raw: dict[str, st.SearchStrategy[Any]] = {
        "AwareDatetime": st.datetimes(timezones=zones),
        "NaiveDatetime": st.datetimes(),
        "PastDatetime": st.datetimes(max_value=_LONG_AGO),
        "FutureDatetime": st.datetimes(min_value=_FAR_OFF),
        "PastDate": st.dates(max_value=_LONG_AGO.date()),
        "FutureDate": st.dates(min_value=_FAR_OFF.date()),
        "SecretStr": st.text(),
        "SecretBytes": st.binary(),
        "ByteSize": st.integers(min_value=0),
        **dict.fromkeys(["EmailStr", "NameEmail"], st.emails()),
        **dict.fromkeys(
            ["IPvAnyAddress", "IPvAnyInterface", "IPvAnyNetwork"], st.ip_addresses().map(str)
        ),
    }
    if name.endswith(("Url", "Dsn")):
        allowed = getattr(getattr(kind, "_constraints", None), "allowed_schemes", None)
        raw[name] = _addresses(allowed or _SCHEMES)
    if name not in raw:
        return None
    return raw[name].map(sys.modules["pydantic"].TypeAdapter(kind).validate_python)

"""When a usage limit ends, from a CLI's prose. It serves where there is no timestamp."""

import re
from datetime import datetime, timedelta, tzinfo

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_LEAD = r"(?i)(?:resets|try again)\s+"
_CLOCK = (
    rf"{_LEAD}(?:at\s+|on\s+)?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]*\s+(?P<day>\d\d?)(?:st|nd|rd|th)?,?\s+"
    r"(?:(?P<year>\d{4}),?\s+)?(?:at\s+)?)?"
    r"(?P<hour>\d\d?)(?=:\d\d|\s*[ap]m)(?::(?P<minute>\d\d))?\s*(?P<half>[ap]m)?"
    r"(?:\s*\((?P<zone>[\w/+-]+)\))?"
)
# The text gives whole minutes, so a time that has only just gone by means now, not tomorrow.
_JUST_PASSED = timedelta(minutes=10)


def reset_time(message: str, now: float) -> float | None:
    if wait := re.search(rf"{_LEAD}in\s+((?:\d{{1,4}}\s*[dhms][a-z]*[,\s]*(?:and\s+)?)+)", message):
        parts = re.findall(r"(\d+)\s*([dhms])", wait[1].lower())
        return now + sum(int(count) * _UNITS[unit] for count, unit in parts)
    if not (clock := re.search(_CLOCK, message)):
        return None
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"].lower() == "pm" else 0)
    today = datetime.fromtimestamp(now, _zone(clock["zone"]))
    try:
        moment = today.replace(hour=hour, minute=int(clock["minute"] or 0), second=0, microsecond=0)
        if not clock["month"]:
            return (moment + timedelta(days=moment < today - _JUST_PASSED)).timestamp()
        month = _MONTHS.index(clock["month"].lower()) + 1
        year = int(clock["year"] or today.year + (month < today.month))
        return moment.replace(year=year, month=month, day=int(clock["day"])).timestamp()
    except ValueError:
        return None


def _zone(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name) if name else None
    except (KeyError, ValueError, OSError):
        return None

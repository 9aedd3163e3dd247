"""Dates, timestamps and intervals, in the session's time zone. Formats are Spark's patterns."""

from decimal import Decimal

from davy._unsupported import refuse
from davy.sql.column import Column, ColumnOrName
from davy.sql.functions._basic import lit
from davy.sql.functions._calls import call, default, given, literals


def current_date() -> Column:
    """Return the date when the job was planned."""
    return call("current_date")


def curdate() -> Column:
    """Return the date when the job was planned."""
    return call("curdate")


def current_timestamp() -> Column:
    """Return the instant when the job was planned."""
    return call("current_timestamp")


def now() -> Column:
    """Return the instant when the job was planned."""
    return call("now")


def localtimestamp() -> Column:
    """Return the session's clock time when the query starts, as a timestamp with no zone."""
    return call("localtimestamp")


def current_timezone() -> Column:
    """Return the session's time zone."""
    return call("current_timezone")


def year(col: ColumnOrName) -> Column:
    """Return the year."""
    return call("year", col)


def quarter(col: ColumnOrName) -> Column:
    """Return the quarter, from 1 to 4."""
    return call("quarter", col)


def month(col: ColumnOrName) -> Column:
    """Return the month, from 1 to 12."""
    return call("month", col)


def monthname(col: ColumnOrName) -> Column:
    """Return the first three letters of the month's English name."""
    return call("monthname", col)


def weekofyear(col: ColumnOrName) -> Column:
    """Return the ISO week, from 1 to 53."""
    return call("weekofyear", col)


def day(col: ColumnOrName) -> Column:
    """Return the day of the month."""
    return call("day", col)


def dayofmonth(col: ColumnOrName) -> Column:
    """Return the day of the month."""
    return call("dayofmonth", col)


def dayofyear(col: ColumnOrName) -> Column:
    """Return the day of the year, from 1."""
    return call("dayofyear", col)


def dayofweek(col: ColumnOrName) -> Column:
    """Return the day of the week, from 1 for Sunday."""
    return call("dayofweek", col)


def weekday(col: ColumnOrName) -> Column:
    """Return the day of the week, from 0 for Monday."""
    return call("weekday", col)


def dayname(col: ColumnOrName) -> Column:
    """Return the first three letters of the weekday's English name."""
    return call("dayname", col)


def hour(col: ColumnOrName) -> Column:
    """Return the hour, from 0 to 23."""
    return call("hour", col)


def minute(col: ColumnOrName) -> Column:
    """Return the minute of the hour."""
    return call("minute", col)


def second(col: ColumnOrName) -> Column:
    """Return the whole second of the minute."""
    return call("second", col)


def extract(field: Column, source: ColumnOrName) -> Column:
    """Return the part that a literal such as `lit("YEAR")` names."""
    return call("extract", field, source)


def date_part(field: Column, source: ColumnOrName) -> Column:
    """Return the part that a literal such as `lit("YEAR")` names."""
    return call("date_part", field, source)


def datepart(field: Column, source: ColumnOrName) -> Column:
    """Return the part that a literal such as `lit("YEAR")` names."""
    return call("datepart", field, source)


def date_add(start: ColumnOrName, days: ColumnOrName | int) -> Column:
    """Return the date `days` later."""
    return call("date_add", start, days)


def dateadd(start: ColumnOrName, days: ColumnOrName | int) -> Column:
    """Return the date `days` later."""
    return call("dateadd", start, days)


def date_sub(start: ColumnOrName, days: ColumnOrName | int) -> Column:
    """Return the date `days` earlier."""
    return call("date_sub", start, days)


def add_months(start: ColumnOrName, months: ColumnOrName | int) -> Column:
    """Return the date `months` later, or the last day of a month that is too short."""
    return call("add_months", start, months)


def datediff(end: ColumnOrName, start: ColumnOrName) -> Column:
    """Return the days from `start` to `end`."""
    return call("datediff", end, start)


def date_diff(end: ColumnOrName, start: ColumnOrName) -> Column:
    """Return the days from `start` to `end`."""
    return call("date_diff", end, start)


def months_between(date1: ColumnOrName, date2: ColumnOrName, roundOff: bool = True) -> Column:
    """Return the months from `date2` to `date1`, rounded to 8 places if `roundOff`."""
    return call("months_between", date1, date2, roundOff)


def timestamp_add(unit: str, quantity: ColumnOrName, ts: ColumnOrName) -> Column:
    """Return the instant `quantity` units, such as HOUR, later."""
    return call("timestampadd", lit(unit), quantity, ts)


def timestamp_diff(unit: str, start: ColumnOrName, end: ColumnOrName) -> Column:
    """Return the whole units, such as HOUR, from `start` to `end`."""
    return call("timestampdiff", lit(unit), start, end)


def last_day(date: ColumnOrName) -> Column:
    """Return the last day of the date's month."""
    return call("last_day", date)


def next_day(date: ColumnOrName, dayOfWeek: str) -> Column:
    """Return the first later date that is this day of the week, such as Mon."""
    return call("next_day", date, lit(dayOfWeek))


def trunc(date: ColumnOrName, format: str) -> Column:
    """Return the first day of the date's year, quarter, month or week."""
    return call("trunc", date, lit(format))


def date_trunc(format: str, timestamp: ColumnOrName) -> Column:
    """Return the start of the unit, such as hour, that holds the instant."""
    return call("date_trunc", lit(format), timestamp)


def window(
    timeColumn: ColumnOrName,
    windowDuration: str,
    slideDuration: str | None = None,
    startTime: str | None = None,
) -> Column:
    """Return each span of time that holds the instant, as a struct of `start` and `end`."""
    return call(
        "window",
        timeColumn,
        lit(windowDuration),
        lit(slideDuration or windowDuration),
        lit(startTime or "0 seconds"),
    )


def date_format(date: ColumnOrName, format: str) -> Column:
    """Return the date or instant as text."""
    return call("date_format", date, lit(format))


def to_date(col: ColumnOrName, format: str | None = None) -> Column:
    """Return the value as a date. Text that does not parse is an error."""
    return call("to_date", col, *literals(format))


def try_to_date(col: ColumnOrName, format: str | None = None) -> Column:
    """Return the value as a date, or NULL."""
    return call("try_to_date", col, *literals(format))


def to_timestamp(col: ColumnOrName, format: str | None = None) -> Column:
    """Return the value as an instant. Text that does not parse is an error."""
    return call("to_timestamp", col, *literals(format))


def try_to_timestamp(col: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """Return the value as an instant, or NULL."""
    return call("try_to_timestamp", col, *given(format))


def to_timestamp_ltz(timestamp: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """Return the value as a timestamp."""
    return call("to_timestamp_ltz", timestamp, *given(format))


def to_timestamp_ntz(timestamp: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """Return the value as a timestamp with no time zone."""
    return call("to_timestamp_ntz", timestamp, *given(format))


def from_utc_timestamp(timestamp: ColumnOrName, tz: Column | str) -> Column:
    """Return what clocks in `tz` show when those in UTC show this."""
    return call("from_utc_timestamp", timestamp, lit(tz))


def to_utc_timestamp(timestamp: ColumnOrName, tz: Column | str) -> Column:
    """Return what clocks in UTC show when those in `tz` show this."""
    return call("to_utc_timestamp", timestamp, lit(tz))


def make_date(year: ColumnOrName, month: ColumnOrName, day: ColumnOrName) -> Column:
    """Return the date with these parts."""
    return call("make_date", year, month, day)


def make_timestamp(
    years: ColumnOrName | None = None,
    months: ColumnOrName | None = None,
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
    timezone: ColumnOrName | None = None,
    date: ColumnOrName | None = None,
    time: ColumnOrName | None = None,
) -> Column:
    """Return the instant with these parts, on the clocks of `timezone` or the session's."""
    if date is not None or time is not None:
        refuse("make_timestamp from a date and a time", "give the six parts")
    return call("make_timestamp", years, months, days, hours, mins, secs, *given(timezone))


def make_dt_interval(
    days: ColumnOrName | None = None,
    hours: ColumnOrName | None = None,
    mins: ColumnOrName | None = None,
    secs: ColumnOrName | None = None,
) -> Column:
    """Return an interval of days to seconds."""
    return call(
        "make_dt_interval",
        default(days, 0),
        default(hours, 0),
        default(mins, 0),
        default(secs, Decimal(0)),
    )


def make_ym_interval(
    years: ColumnOrName | None = None, months: ColumnOrName | None = None
) -> Column:
    """Return an interval of years and months."""
    return call("make_ym_interval", default(years, 0), default(months, 0))


def unix_timestamp(
    timestamp: ColumnOrName | None = None, format: str = "yyyy-MM-dd HH:mm:ss"
) -> Column:
    """Return the seconds from 1970 to the instant, or to now."""
    return call("unix_timestamp", *(() if timestamp is None else (timestamp, lit(format))))


def to_unix_timestamp(timestamp: ColumnOrName, format: ColumnOrName | None = None) -> Column:
    """Return the seconds from 1970 to the instant."""
    return call("to_unix_timestamp", timestamp, *given(format))


def from_unixtime(timestamp: ColumnOrName, format: str = "yyyy-MM-dd HH:mm:ss") -> Column:
    """Format seconds since 1970 as text."""
    return call("from_unixtime", timestamp, lit(format))


def unix_date(col: ColumnOrName) -> Column:
    """Return the days since 1970."""
    return call("unix_date", col)


def date_from_unix_date(days: ColumnOrName) -> Column:
    """Return the date this many days after the start of 1970."""
    return call("date_from_unix_date", days)


def unix_seconds(col: ColumnOrName) -> Column:
    """Return the whole seconds since 1970."""
    return call("unix_seconds", col)


def unix_millis(col: ColumnOrName) -> Column:
    """Return the whole milliseconds since 1970."""
    return call("unix_millis", col)


def unix_micros(col: ColumnOrName) -> Column:
    """Return the microseconds since 1970."""
    return call("unix_micros", col)


def timestamp_seconds(col: ColumnOrName) -> Column:
    """Return the instant this many seconds after the start of 1970."""
    return call("timestamp_seconds", col)


def timestamp_millis(col: ColumnOrName) -> Column:
    """Return the instant this many milliseconds after the start of 1970."""
    return call("timestamp_millis", col)


def timestamp_micros(col: ColumnOrName) -> Column:
    """Return the instant this many microseconds after the start of 1970."""
    return call("timestamp_micros", col)

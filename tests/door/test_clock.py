from datetime import datetime, timedelta, timezone

import pytest

from facelatch.door.clock import ClockSettings, SystemClock, TrustedClock
from fakes import FakeClock

TODAY = FakeClock().time
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def test_after_a_cold_boot_offline_the_clock_is_untrusted_until_ntp_sets_it():
    board = FakeClock(TODAY - timedelta(days=9), synchronized=False)
    clock = TrustedClock(board)
    board.advance(3600)
    assert clock.now() is None and "NTP" in clock.problem
    board.time, board.synchronized = TODAY, True
    board.advance(1)
    assert clock.now() == board.time and clock.problem is None


@pytest.mark.parametrize(
    ("wall", "rtc", "trusted"),
    [(TODAY, TODAY, True), (TODAY, EPOCH, False), (EPOCH, EPOCH, False), (TODAY, None, False)],
)
def test_a_battery_clock_vouches_offline_unless_its_battery_is_flat(wall, rtc, trusted):
    clock = TrustedClock(FakeClock(wall, synchronized=False, rtc_time=rtc))
    assert (clock.now() is not None) == trusted


def test_trust_outlasts_a_network_outage():
    board = FakeClock()
    clock = TrustedClock(board)
    assert clock.now()
    board.synchronized = False
    board.advance(30 * 86400)
    assert clock.now() == board.time


@pytest.mark.parametrize("days", [-400, 4000])
def test_a_jump_ends_trust_until_the_time_is_confirmed_again(days):
    board = FakeClock(rtc_time=TODAY)
    clock = TrustedClock(board)
    assert clock.now()
    board.time += timedelta(days)
    assert clock.now() is None
    board.advance(30)
    assert "jumped" in clock.problem  # even though NTP has yet to notice
    board.synchronized = False
    board.advance(3600)
    assert clock.now() is None
    board.time, board.synchronized = board.rtc_time, True
    board.advance(1)
    assert clock.now() == board.time


def test_the_system_clock_reads_only_the_rtc_that_the_installer_named(tmp_path):
    (tmp_path / "rtc1").mkdir()
    (tmp_path / "rtc1/since_epoch").write_text(f"{TODAY.timestamp():.0f}\n")
    assert SystemClock(ClockSettings(battery_rtc="rtc1"), tmp_path).rtc() == TODAY
    assert SystemClock(ClockSettings(battery_rtc="rtc0"), tmp_path).rtc() is None
    assert SystemClock(ClockSettings(), tmp_path).rtc() is None


def test_the_kernel_can_be_asked_about_ntp():
    assert SystemClock(ClockSettings()).ntp_synchronized() in (True, False)

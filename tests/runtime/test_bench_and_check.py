from facelatch.doctor.timing import FRAME, VISIT, Timings


def test_bench_times_every_stage_and_leaves_the_home_empty(home, facelatch):
    printed = facelatch("bench", "--people", 20).out
    assert all(stage in printed for stage in (FRAME, VISIT, "by ELM", "by SRC", "This board"))
    assert not home.gallery.exists()


def test_a_board_keeps_up_only_if_a_frame_is_done_before_the_next():
    assert "keeps up" in Timings({FRAME: 33, VISIT: 300}).verdict(30)
    assert "does not keep up" in Timings({FRAME: 34, VISIT: 300}).verdict(30)


def test_check_shows_thresholds_and_finds_nothing_amiss_in_good_enrolments(members, facelatch):
    printed = facelatch("people", "check").out
    assert "2 people enrolled" in printed and "Threshold: 1.00" in printed
    assert "No two people look alike" in printed and "No enrolment is weak" in printed


def test_check_in_an_empty_home_says_what_to_do(facelatch):
    assert "facelatch enroll" in facelatch("people", "check").out

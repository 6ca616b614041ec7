"""Where visits begin and end. A scripted recogniser reports whatever each frame says is there."""

from types import SimpleNamespace

from facelatch.capture.frame import Lens
from facelatch.daemon.visit_detector import Hint, VisitDetector
from facelatch.face import face as faces
from facelatch.face import sighting
from facelatch.matching.verdict import Verdict

LENS = Lens(848, 480, 425, 425, 424, 240)
FRAME_S = 0.1
NOBODY = None
COVERED = Verdict("retry", "covered")
NOISY = Verdict("retry", "noisy", path="elm")


def face(who="member-1", distance_mm=600, facing=True, problem=None, x_px=424, head=1):
    """`who` is a name, or the verdict that this face gets. `head` is what the tracker sees."""
    return SimpleNamespace(
        who=who,
        distance_mm=distance_mm,
        facing=facing,
        problem=problem,
        nose_px=(x_px, 240),
        head=head,
    )


class Scripted:
    def watch(self, frame, now_s):
        return frame.face

    def begin_visit(self):
        return ScriptedVisit()


class ScriptedVisit:
    """It matches on the third usable frame, and afterwards knows another head at once."""

    def __init__(self):
        self.usable, self.heads, self.head_changed = [], [], False
        self.cue = None

    def watch(self, frame, views_wanted):
        if frame.face and frame.face.facing and not frame.face.problem:
            self.head_changed = frame.face.head not in self.heads
        return frame.face

    def see(self, frame):
        if frame.face and not frame.face.problem:
            self.usable.append(frame.face.who)
            self.heads.append(frame.face.head)
        return frame.face

    @property
    def over(self):
        return len(self.usable) >= 3

    def conclude(self):
        if not self.over:
            return Verdict("retry", "")
        who = self.usable[0]
        return who if isinstance(who, Verdict) else Verdict("match", "", who)


def watch(*stretches):
    """What comes of a scene given as (seconds, face)."""
    detector, told = VisitDetector(Scripted(), start_within_mm=1000), []
    scene = [each for seconds, each in stretches for _ in range(round(seconds / FRAME_S))]
    for number, each in enumerate(scene):
        match detector.see(SimpleNamespace(face=each, lens=LENS), number * FRAME_S):
            case Hint(problem):
                told.append(problem)
            case Verdict(outcome, person_id=person_id):
                told.append(person_id or outcome)
    return told


def test_passers_by_count_for_nothing():
    glance = [(1, face(facing=False)), (FRAME_S, face()), (1, face(facing=False))]
    assert watch((5, face(distance_mm=1200)), (2, NOBODY), *glance) == []


def test_someone_who_lingers_gets_one_decision_however_they_sway_and_turn():
    fidgeting = [(3, face(distance_mm=1100)), (3, face(distance_mm=950, facing=False))]
    there = (3, face(distance_mm=950))
    assert watch(there, *fidgeting, there, (0.5, NOBODY), there, (60, there[1])) == ["member-1"]


def test_someone_who_leaves_and_returns_gets_another():
    assert watch((1, face()), (2, NOBODY), (1, face())) == ["member-1"] * 2


def test_the_next_in_a_queue_need_not_wait_for_an_empty_scene():
    assert watch((1, face()), (1, face("member-2", 950))) == ["member-1", "member-2"]
    assert watch((1, face()), (1, face("member-2", x_px=700))) == ["member-1", "member-2"]


def test_a_retry_coaches_and_looks_again_within_the_same_visit():
    assert watch((2, face(problem="turned")), (1, face())) == ["turned", "member-1"]
    assert watch((0.4, face(COVERED)), (1, face())) == ["covered", "member-1"]


def test_a_face_that_stays_covered_gets_one_retry():
    assert watch((60, face(COVERED))).count("retry") == 1


def test_looks_that_were_compared_are_spent_until_the_person_comes_closer():
    far = (20, face(NOISY, 950))
    assert watch(far, (20, face(distance_mm=900))) == ["retry"]
    assert watch(far, (20, face(distance_mm=750))) == ["retry", "member-1"]


def test_coming_closer_earns_a_stranger_no_second_visit():
    stranger = Verdict("unknown", "", path="elm")
    assert watch((2, face(stranger, 950)), (2, face(stranger, 750))) == ["unknown"]


def test_a_passing_problem_is_not_worth_a_beep():
    assert watch((0.5, face(problem="blurred")), (1, face())) == ["member-1"]


def test_coaching_that_is_not_followed_ends_in_one_retry():
    assert watch((60, face(problem="turned"))) == ["turned"] * 3 + ["retry"]


def test_someone_who_walks_off_mid_visit_does_not_hold_up_the_next():
    scene = [(0.3, face()), (1.5, NOBODY), (1, face("member-2"))]
    assert watch(*scene) == ["retry", "member-2"]


def test_the_next_in_the_very_same_place_gets_a_visit_and_a_mistaken_change_no_second_grant():
    assert watch((1, face()), (1, face("member-2", head=2))) == ["member-1", "member-2"]
    assert watch((1, face()), (1, face(head=2)), (1, face(head=3))) == ["member-1"]


def test_whoever_stands_there_unread_is_told_once():
    assert watch((60, face(facing=False))) == [sighting.TURNED]
    assert watch((1, face()), (60, face(problem=faces.COVERED))) == ["member-1", faces.COVERED]


def test_a_face_that_could_never_be_read_gets_a_visit_as_soon_as_it_can():
    assert watch((20, face(problem="turned")), (1, face()))[-2:] == ["retry", "member-1"]


def test_a_face_that_waits_for_a_card_is_noted_once_each_time_it_comes():
    def noted(*stretches):
        detector = VisitDetector(Scripted(), start_within_mm=1000)
        scene = [each for seconds, each in stretches for _ in range(round(seconds / FRAME_S))]
        frames = (SimpleNamespace(face=each, lens=LENS) for each in scene)
        return sum(detector.waits_in_vain(each, n * FRAME_S) for n, each in enumerate(frames))

    assert noted((4, face()), (2, NOBODY), (4, face()), (2, NOBODY), (9, face(facing=False))) == 0
    assert noted((60, face()), (2, NOBODY), (6, face())) == 2

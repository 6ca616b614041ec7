"""One deal of the seeded trial. `python -m campaigns intent` is the long run."""

from contextlib import closing

from site_jobs import WholeTrial
from site_trial import Trial


def test_a_confirmed_door_admits_no_more_than_the_site_intends(open_broker, tmp_path):
    with closing(Trial(tmp_path, open_broker.url, seed=1)) as trial:
        trial.run(steps=44)
    assert {step.__name__ for step in trial._deck()} <= set(trial.done)
    assert min(trial.tally[each] for each in ("refusals tried", "admissions tried")) > 0


def test_the_office_s_jobs_come_out_right_while_a_door_is_offline(open_broker, tmp_path):
    with closing(WholeTrial(tmp_path, open_broker.url, seed=1)) as trial:
        trial.run(len(trial.jobs()), trial.jobs())
    assert {step.__name__ for step in trial.jobs()} <= set(trial.done)

import numpy as np
import pytest

from facelatch_trainer.comparison import rates

NONE = -np.inf


def test_ranks_count_ties_and_failures_against_the_method_and_pass_over_strangers():
    scores = np.array([[9, 1, 2], [5, 5, 7], [NONE, NONE, NONE], [3, 2, 1]])
    same = np.eye(4, 3, dtype=bool)
    assert rates.ranks(scores, same, np.ones_like(same)).tolist() == [1, 3, np.inf]


def test_pairs_that_do_not_count_neither_help_nor_hinder():
    scores, same = np.array([[9, 8, 7, 6]]), np.array([[True, False, False, True]])
    assert rates.ranks(scores, same, np.array([[False, False, True, True]])).tolist() == [2]


def test_the_threshold_passes_no_more_impostors_than_allowed():
    impostors = np.append(np.arange(1000.0), [NONE] * 5000)
    genuine = np.array([NONE, 998, 998.5, 2000])
    found = rates.accepted(genuine, impostors, np.array([0, 0.001, 0.002, 1]))
    assert found == pytest.approx([0.25, 0.5, 0.75, 0.75])


def test_a_member_who_is_given_the_wrong_name_is_never_admitted():
    members, strangers = rates.open_set_scores(np.array([[9, 1], [8, 5], [3, 4]]), np.eye(3, 2) > 0)
    assert (members.tolist(), strangers.tolist()) == ([9, NONE], [4])

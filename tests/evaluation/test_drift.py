import numpy as np
from pytest import approx
from river.drift import ADWIN

from stream_nb.evaluation import drift


def errors(*rates, each=2000):
    return np.random.default_rng(0).random(each * len(rates)) < np.repeat(rates, each)


def detected(flags):
    drifts = drift.Drifts()
    for rows in np.array_split(np.arange(len(flags)), 7):
        drifts.update(flags[rows], rows + 1)
    return drifts


def test_drifts_are_those_of_rivers_adwin():
    flags = errors(0.05, 0.5, 0.1, 0.9, 0.3)
    adwin, expected = ADWIN(), []
    for event, flag in enumerate(flags.tolist(), 1):
        adwin.update(flag)
        if adwin.drift_detected:
            expected.append(event)
    assert len(expected) >= 4
    assert [found.event for found in detected(flags).latest] == expected


def test_a_drift_says_which_way_the_error_went():
    rise, fall = detected(errors(0.05, 0.6, 0.05)).latest
    assert (rise.error_before, fall.error_before) == approx((0.05, 0.6), abs=0.03)
    assert rise.error_after > rise.error_before
    assert fall.error_after < fall.error_before


def test_a_steady_error_is_no_drift():
    assert detected(errors(0.2, each=20000)).count == 0


def test_only_the_latest_drifts_are_kept_but_all_are_counted(monkeypatch):
    monkeypatch.setattr(drift, "KEPT", 2)
    drifts = detected(errors(0, 1, 0, 1, 0, 1))
    assert (drifts.count, len(drifts.latest)) == (5, 2)

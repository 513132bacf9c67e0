"""Labels that come with their event are training, and later ones are reports on a verdict."""

import pytest
from pytest import approx

from stream_nb.cli.model import inspect
from stream_nb.engine.factory import restore_engine
from stream_nb.runtime.commands import live_model
from stream_nb.runtime.replication.replica import Replica
from stream_nb.storage import codec
from tests.support.streams import Stream

TRAINING = [{"text": "lunch", "label": "ham"}] * 30 + [{"text": "pills", "label": "spam"}] * 30
MAIL = [{"id": n, "text": "pills pills" if n < 4 else "lunch"} for n in range(24)]


@pytest.fixture
def site():
    """Trained, and then 4 verdicts of spam and 20 of ham."""
    stream = Stream()
    stream.send(*TRAINING, *MAIL)
    return stream


def overturned(stream, horizon="cumulative"):
    return [one.overturned for one in stream.engine.measures().horizons[horizon].per_class]


def test_the_first_training_enters_no_figure_of_the_verdicts(site):
    served = site.predictions[len(TRAINING) :]
    expected = sum(it["proba"][it["label"]] for it in served) / len(served)
    measures = site.engine.measures()
    assert measures.cumulative.accuracy < 0.7 < expected
    for horizon in measures.horizons.values():
        assert horizon.estimated_accuracy == approx(expected, abs=1e-3)
        assert (horizon.overturned, horizon.coverage_after_training) == (0, 0)
    assert measures.has_low_coverage and measures.window.coverage > 0.5


def test_a_stream_that_brings_its_labels_has_no_verdicts_to_estimate():
    stream = Stream()
    stream.send(*TRAINING)
    measures = stream.engine.measures()
    assert (measures.cumulative.estimated_accuracy, measures.has_low_coverage) == (None, False)
    stream.send({"text": "lunch"}, *TRAINING[:9])
    assert stream.engine.measures().window.coverage_after_training == 0.9


@pytest.mark.parametrize(
    "report",
    [{"id": 23, "label": "spam"}, {**MAIL[23], "label": "spam"}],
    ids=["feedback", "the event again, as spamd and send give it"],
)
def test_a_label_on_a_record_of_its_own_is_a_report_however_soon_it_comes(site, report):
    site.send(report, {"id": 0, "label": "spam"}, {"text": "new", "label": "spam"})
    assert overturned(site) == [1 / 20, 0]
    assert site.engine.measures().counters.verdicts[:3] == ((20, 4), (0, 1), (1, 0))


def test_a_correction_of_a_label_that_came_with_its_event_is_no_report(site):
    site.send({"id": "t", "text": "lunch", "label": "ham"}, {"id": "t", "label": "spam"})
    assert site.engine.measures().counters.verdicts.reports == 0


def test_a_report_that_is_taken_back_overturns_nothing_and_lowers_no_counter(site):
    site.send(*({"id": n, "label": "spam"} for n in (5, 6, 7)))
    site.send({"id": 5, "forget": True}, {"id": 6, "label": "ham"})
    counts = site.engine.measures().counters.verdicts
    assert overturned(site) == overturned(site, "window") == [1 / 20, 0]
    assert (counts.overturned, counts.overturned_withdrawn, counts.reports) == ((3, 0), (2, 0), 2)


def test_a_recent_horizon_holds_the_reports_that_came_in_it():
    stream = Stream(evaluation__window=10, evaluation__fading=0.5)
    stream.send(*TRAINING, *MAIL[:12], {"id": 4, "label": "spam"}, *MAIL[12:23])
    stream.send({"id": 5, "label": "spam"}, MAIL[23])
    assert overturned(stream, "window") == [1 / 10, None]
    assert overturned(stream, "faded")[0] == approx((0.5 + 0.5**12) / 2)


def test_batches_followers_and_restarts_change_no_figure():
    records = [*TRAINING, *MAIL[:9], {"id": 8, "label": "spam"}, *TRAINING[:5], *MAIL[9:]]
    records += [{"id": 1, "label": "ham"}, {"id": 8, "forget": True}]
    whole, single = Stream(evaluation__window=7), Stream(evaluation__window=7)
    whole.send(*records)
    single.send(*records[:58])
    for record in records[58:]:
        single.send(record)
        single.engine = restore_engine(single.settings, codec.decode(single.snapshot_bytes))
    assert whole.snapshot_bytes == single.snapshot_bytes == single.follower().snapshot_bytes


@pytest.mark.parametrize(("labeled", "first"), [(0, "estimated accuracy"), (19, "accuracy")])
def test_inspect_leads_with_the_figures_that_hold(site, monkeypatch, capsys, labeled, first):
    site.send(*({"id": n, "label": "spam"} for n in range(4, 5 + labeled)))
    replica = Replica(site.settings)
    replica.begin_anew(site.engine)
    monkeypatch.setattr(live_model, "read_live", lambda _: (site.engine, replica))
    inspect()
    lines = [line for line in capsys.readouterr().out.splitlines() if "accuracy" in line]
    assert lines[0].startswith(first)
    assert any("not that of the verdicts" in line for line in lines) == (not labeled)

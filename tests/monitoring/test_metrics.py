import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import get_args

import pytest
from prometheus_client import generate_latest
from prometheus_client.openmetrics import exposition, parser

from stream_nb.evaluation.measures import SCALARS
from stream_nb.monitoring import catalogue, metrics
from stream_nb.monitoring.engine_metrics import NAMED_CLASSES, OTHERS
from stream_nb.monitoring.status import Batch, Role
from stream_nb.runtime import shared_state
from stream_nb.runtime.shared_state import SharedState
from stream_nb.sources.mail.synthetic import generate
from tests.support.challengers import promote, restart
from tests.support.streams import Stream


class Process:
    def __init__(self, stream, role="learner"):
        self.status = SharedState("mail", stream.engine)
        self.status.role = role
        self.registry = metrics.registry_for(self.status, self.status.stats)

    def samples(self):
        """As the stricter of Prometheus's two formats carries them."""
        text = exposition.generate_latest(self.registry).decode()
        return [
            it for family in parser.text_string_to_metric_families(text) for it in family.samples
        ]

    def values(self, name, **labels):
        return [
            it.value
            for it in self.samples()
            if it.name == f"stream_nb_{name}" and labels.items() <= it.labels.items()
        ]

    def of_the_journal(self):
        names = tuple(f"stream_nb_{name}" for name in catalogue.PROCESS)
        return [it for it in self.samples() if not it.name.startswith((*names, "process_"))]


@pytest.fixture(scope="module")
def mail():
    """A stream in which everything has happened, drifts included."""
    stream = restart(Stream(), challengers={"rival": {"kind": "complement"}})
    stream.send(*generate(400), b"not JSON")
    stream.send(*({"text": "same", "label": ("ham", "spam")[n % 2]} for n in range(400)))
    for spam in ("pills", "lunch"):
        stream.send(*[{"text": "lunch", "label": "ham"}] * 5000)
        stream.send(*[{"text": spam, "label": "spam"}] * 30)
    return stream


def busy(stream):
    process = Process(stream)
    status = process.status
    status.current_at, status.journal_bytes, status.lag = time.time(), 9, {"events": 3}
    status.on_batch(Batch(10, 0.01, 0.02))
    status.front_end.requests["check", "ham"] += 1
    return process


def test_a_challenger_and_its_promotion_move_none_of_the_served_figures():
    alone, both = Stream(), restart(Stream(), challengers={"rival": {"kind": "complement"}})
    for stream in (alone, both):
        stream.send(*generate(100))
    promote(both, "rival")
    served = [
        [it for it in Process(stream).of_the_journal() if "candidate" not in it.labels]
        for stream in (alone, both)
    ]
    assert served[0] == served[1]
    assert Process(both).values("serving", candidate="rival") == [1]
    own = Process(both).values("candidate_log_loss", horizon="cumulative")
    assert own[0] == Process(alone).values("log_loss")[0] != own[1]


def test_what_is_exported_is_the_catalogue(mail):
    exported = {family.name for family in busy(mail).registry.collect()}
    listed = {f"stream_nb_{name.removesuffix('_total')}" for name in catalogue.FAMILIES}
    assert {name for name in exported if name.startswith("stream_nb_")} == listed
    assert set(SCALARS) <= catalogue.MEASURES.keys()


def test_promtool_finds_no_fault(mail, program):
    command, text = [program("promtool"), "check", "metrics"], generate_latest(busy(mail).registry)
    done = subprocess.run(command, input=text, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_the_docs_tables_are_fresh():
    page = (Path(__file__).parents[2] / "docs/metrics.md").read_text()
    stale = [heading for heading, table in catalogue.tables().items() if f"{table}\n\n" not in page]
    assert not stale, "paste the output of python -m stream_nb.monitoring.catalogue"


def test_accuracy_is_one_sample_and_the_recent_horizons_have_their_own(mail):
    process, measures = Process(mail), mail.engine.measures()
    assert process.values("accuracy") == [measures.cumulative.accuracy]
    assert process.values("recent_accuracy", horizon="faded") == [measures.faded.accuracy]
    assert process.values("false_positive_rate") == [measures.cumulative.hm]


def test_an_undefined_measure_is_absent_but_a_count_starts_at_zero():
    process = Process(Stream())
    assert process.values("accuracy") == process.values("recent_kappa") == []
    assert process.values("dead_letters_total", reason="malformed") == [0]


@pytest.mark.parametrize("kind", ["multinomial", "categorical", "aode"])
def test_the_models_fill_is_its_share_of_the_limit(kind):
    limit = "max_values" if kind == "aode" else "max_features"
    stream = Stream(model__kind=kind, model__params={limit: 100})
    stream.send({"features": {f"f{n}": True for n in range(10)}, "label": "ham"})
    assert 0.1 <= Process(stream).values("model_fill_ratio")[0] <= 0.3


def test_the_first_lost_ham_has_a_zero_to_rise_from():
    stream = Stream()
    stream.send({"text": "lunch", "label": "ham"})
    assert Process(stream).values("outcomes_total", outcome="false_positive") == [0]


@pytest.mark.parametrize("role", sorted({*get_args(Role)} - {"learner"}))
def test_only_the_learner_exports_the_journals_figures(mail, role):
    process = Process(mail, role)
    assert all("spamd" in sample.name for sample in process.of_the_journal())
    assert process.values("role", role=role) == [1]
    assert process.values("spamd_connections") == ([0] if role == "spamd" else [])


def test_a_successor_exports_the_same_figures(mail):
    assert Process(mail.follower()).of_the_journal() == Process(mail).of_the_journal() != []


def test_a_correction_moves_an_outcome_without_lowering_a_counter():
    stream = Stream()
    stream.send({"text": "lunch", "label": "ham"}, {"id": "a", "text": "pills", "label": "ham"})
    stream.send({"id": "a", "label": "spam"})
    process = Process(stream)
    assert process.values("outcomes_total", outcome="right", actual="ham") == [1]
    assert process.values("withdrawn_outcomes_total", outcome="right", actual="ham") == [1]
    assert process.values("outcomes_total", outcome="false_negative") == [1]
    assert process.values("relabelings_total", kind="corrected") == [1]


def test_many_classes_are_pooled_with_the_accuracy_intact():
    stream = Stream()
    stream.send(*({"text": f"w{n % 300} " * 9, "label": n % 256} for n in range(1000)))
    process = Process(stream)
    assert len(process.values("predictions_total")) == NAMED_CLASSES + 1
    assert sum(process.values("learned_examples")) == 1000
    assert all(process.values("outcomes_total", actual=OTHERS))
    right, every = (
        process.values("outcomes_total", outcome="right"),
        process.values("outcomes_total"),
    )
    assert [sum(right) / sum(every)] == pytest.approx(process.values("accuracy"))


def test_a_label_stays_text_and_apart_from_its_like():
    labels = ['a"} 1\nforged 2\\', OTHERS, "x" * 70 + "1", "x" * 70 + "2", True, "спам"]
    stream = Stream()
    stream.send(*({"text": "word", "label": label} for label in labels))
    samples = Process(stream).samples()
    names = [it.labels["class"] for it in samples if it.name == "stream_nb_learned_examples"]
    assert names == [labels[0], f"{OTHERS}#1", "x" * 64 + "#2", "x" * 64 + "#3", "true", "спам"]


def test_while_a_commit_hangs_a_scrape_gets_the_last_committed_view(monkeypatch):
    monkeypatch.setattr(shared_state, "_LOCK_SECONDS", 0.01)
    stream = Stream()
    process = Process(stream)
    stream.send({"text": "lunch", "label": "ham"})
    committed = process.of_the_journal()
    with process.status.changing(), ThreadPoolExecutor() as scraper:
        stream.send({"text": "pills", "label": "spam"})
        assert scraper.submit(process.of_the_journal).result() == committed
        process.status.restores += 1
        assert scraper.submit(process.of_the_journal).result() == []


def test_a_step_that_failed_half_way_is_never_exported(mail):
    process = Process(mail)
    assert process.values("accuracy")
    with pytest.raises(OSError), process.status.changing():
        raise OSError
    assert process.of_the_journal() == []


def test_batches_and_requests_fall_in_their_buckets(mail):
    process = busy(mail)
    process.status.front_end.on_request(40)
    assert process.values("batch_records_bucket", le="3.0") == [0]
    assert process.values("batch_records_bucket", le="10.0") == [1]
    assert process.values("end_to_end_seconds_sum") == [0.02]
    assert process.values("spamd_request_seconds_bucket")[-2:] == [0, 1]

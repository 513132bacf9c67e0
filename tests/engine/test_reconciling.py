"""What a restart with other settings, or an import, does to the models."""

import pytest

from stream_nb import MultinomialNB, TextFeatures
from stream_nb.engine.challengers.importing import continues_stream, import_into
from stream_nb.engine.challengers.reconciling import plan_changes
from stream_nb.errors import UserError
from stream_nb.storage import model_files
from tests.support.challengers import counts_of, examples_of, promote, restart
from tests.support.streams import Stream, settings_with

EVENTS = {"text": "lunch at noon", "label": "ham"}, {"text": "win a prize", "label": "spam"}
RIVAL = {"rival": {"kind": "complement"}}


@pytest.fixture
def stream():
    stream = restart(Stream(), challengers=RIVAL)
    stream.send(*EVENTS)
    return stream


def trained(*labels):
    model = MultinomialNB()
    for label in labels:
        model.learn_one(TextFeatures().transform_one(f"a {label} text"), label)
    return model


def test_a_challenger_goes_with_its_section(stream):
    assert [*restart(stream).engine.executors] == ["main"]
    assert stream.engine.stats().own_measures == {}
    assert stream.send({"text": "prize"})[0]["model"] == "main"


@pytest.mark.parametrize("challengers", [{}, {"rivl": RIVAL["rival"]}])
def test_the_serving_model_does_not_go_with_its_section(stream, challengers):
    promote(stream, "rival")
    with pytest.raises(UserError, match=r"rival is serving.*\[challengers.rival\]"):
        restart(stream, challengers=challengers)


def test_the_serving_challenger_becomes_main_once_the_settings_describe_it_so(stream):
    with pytest.raises(UserError, match=r"model\.kind is 'complement'"):
        restart(stream, model__kind="complement")
    promote(stream, "rival")
    counts = counts_of(stream, "rival")
    restart(stream, model__kind="complement")
    assert [*stream.engine.executors] == ["main"] and counts_of(stream, "main") == counts
    assert stream.send({"text": "prize"})[0]["model"] == "main"


def test_an_old_standby_neither_drops_nor_brings_back_a_challenger(stream):
    promote(stream, "rival")
    older = settings_with(challengers={"gone": {}})
    assert plan_changes(older, stream.engine, at_start=["main", "gone"]) == ([], [], None)


@pytest.mark.parametrize(
    ("challengers", "cause"),
    [
        ({"rival": {"kind": "bernoulli"}}, "challengers.rival.kind is 'bernoulli'"),
        ({"rival": RIVAL["rival"] | {"features": {"seed": 1}}}, "challengers.rival.features.seed"),
        ({"b": {"start": "copy", "kind": "bernoulli"}}, "b cannot start as a copy.*kind"),
        ({"b": {"start": "copy", "params": {"half_life": 9}}}, "copy of main.*half_life"),
        ({"b": {"start": "cpy"}}, 'cannot read cpy.*"copy"'),
        ({"b": {"start": __file__}}, "not in stream-nb's state format"),
        ({"b": {"knd": "adaptive"}}, "no setting challengers.b.knd"),
        ({"b": {"kind": "adaptiv"}}, "no model of kind 'adaptiv'"),
        ({"kind": "adaptive"}, "needs a name"),
        ({"main": {}}, "no challenger can be named 'main'"),
        ({"a b": {}}, "no challenger can be named 'a b'"),
    ],
)
def test_a_mistake_is_named(stream, challengers, cause):
    with pytest.raises(UserError, match=cause):
        restart(stream, challengers=challengers)


def test_a_challenger_cannot_bring_a_class_that_the_stream_does_not_allow(stream, tmp_path):
    trained("ham", "eggs").save(tmp_path / "model")
    with pytest.raises(UserError, match="has the class 'eggs'"):
        restart(stream, challengers={"b": {"start": str(tmp_path / "model")}})


def test_an_import_learns_the_labels_in_flight(stream):
    stream.send({"id": 1, "text": "prize"}, {"id": 2, **EVENTS[0]})
    model, scored = trained("spam", "ham"), stream.engine.measures().scored
    assert continues_stream(stream.settings, stream.engine, "main", model)
    import_into(stream.settings, stream.engine, "main", model)
    restart(stream, challengers=RIVAL).send({"id": 1, "label": "spam"}, {"id": 2, "forget": True})
    assert stream.letters == [] and stream.engine.measures().scored == scored + 1 - 1
    assert examples_of(stream) == {it: {"ham": 1, "spam": 2} for it in ("main", "rival")}


def test_an_import_for_other_classes_begins_anew_only_where_it_is_alone(stream):
    with pytest.raises(UserError, match="--fresh"):
        continues_stream(stream.settings, stream.engine, "main", trained("a", "b"))
    assert not continues_stream(stream.settings, restart(stream).engine, "main", trained("a", "b"))


def test_an_import_of_another_kind_passes_over_labels_that_it_cannot_learn():
    stream = Stream(model__kind="mixed")
    stream.send({"id": 1, "features": {"colour": "red"}, "label": "ham"})
    settings = settings_with(model__kind="multinomial", evaluation__window=7)
    import_into(settings, stream.engine, "main", trained("ham", "spam"))
    restart(stream, model__kind="multinomial", evaluation__window=7).send(
        {"id": 1, "label": "spam"}
    )
    assert examples_of(stream) == {"main": {"ham": 1, "spam": 1}}


def test_a_file_with_features_of_a_later_release_is_refused(stream, tmp_path):
    exported = stream.engine.predictor.classifier.to_state()
    exported["features"]["version"] += 1
    model_files.write(path := str(tmp_path / "later.snb"), exported)
    with pytest.raises(UserError, match="upgrade stream-nb"):
        restart(stream, challengers={"later": {"start": path}})

"""Challengers in the running service, with the commands as they are typed."""

import orjson
import pytest
from typer.testing import CliRunner

from stream_nb.cli.model import model
from stream_nb.errors import UserError
from tests.support.deployment import environment
from tests.support.threaded import Threaded

RIVAL = {"rival": {"kind": "complement"}}
EVENTS = {"text": "lunch at noon", "label": "ham"}, {"text": "win a prize", "label": "spam"}


def typed(deployment, *arguments):
    variables = environment(**deployment.settings | {"challengers": RIVAL})
    return CliRunner().invoke(model, [*map(str, arguments)], env=variables, catch_exceptions=False)


def test_a_challenger_is_compared_promoted_and_imported_while_labels_are_in_flight(
    deployment, tmp_path, caplog
):
    def facts(*arguments):
        return orjson.loads(typed(deployment, *arguments, "--json").stdout)

    learner = Threaded(deployment, "learner", challengers=RIVAL)
    with learner.becomes("learner"), Threaded(deployment, "scorer") as scorer:
        deployment.produce(*EVENTS * 150, {"id": "late", "text": "a prize"})
        learner.has_read(301)
        [rival] = facts("compare")["challengers"]
        assert (rival["name"], rival["events"], rival["better"]) == ("rival", 299, None)
        assert "Neither is shown to be better" in typed(deployment, "compare").stdout
        with pytest.raises(UserError, match="no model 'rivl': choose from main, rival"):
            typed(deployment, "promote", "rivl")
        assert "promote main" in typed(deployment, "promote", "rival").stdout
        scorer.wait_for(lambda: scorer.status.engine.serving == "rival")
        deployment.produce({"id": "next", "text": "lunch"})
        models = {it["id"]: it["model"] for it in deployment.read(at_least=302)}
        assert (models["late"], models["next"]) == ("main", "rival")

        typed(deployment, "export", tmp_path / "rival.snb")
        typed(deployment, "import", tmp_path / "rival.snb", "--replace")
        deployment.produce({"id": "late", "label": "spam"}, to="labels")
        learner.has_learned(ham=150, spam=151)
        main = facts("inspect", "--model", "main")
        assert (main["kind"], main["serving"]) == ("discriminative", "rival")
        assert main["examples"] == {"ham": 150, "spam": 151}
    assert deployment.read("dead-letters") == []

    assert "rival is serving" in Threaded(deployment).refusal()
    with pytest.raises(UserError, match="rival still serves"):
        typed(deployment, "promote", "main", "--wait", 0)
    with Threaded(deployment, challengers=RIVAL).becomes("learner") as learner:
        learner.wait_for(lambda: learner.status.engine.serving == "main")
    with Threaded(deployment).becomes("learner"):
        assert facts("compare") == {"serving": "main", "challengers": []}
    assert "Dropped the model rival with its 301 examples" in caplog.text

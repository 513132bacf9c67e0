import orjson

from tests.support.clients.spamd import forwarding, mail
from tests.support.deployment import until


def test_a_users_reports_are_listed_and_taken_back(deployment):
    learner = deployment.start("run").becomes("learner")
    deployment.call("send", "--label", "ham", "-", stdin=mail("ham"))
    report = forwarding(mail("spam"), mail("ham"))
    deployment.call("send", "--label", "spam", "--user", "eve", "-", stdin=report)
    until(lambda: learner.metric("stream_nb_events_total") == 3)
    [eve, site] = orjson.loads(deployment.call("model", "reporters", "--json").stdout)
    assert (eve["user"], eve["votes"], eve["disputed"]) == ("eve", {"ham": 0, "spam": 2}, 1)
    assert (site["user"], site["votes"]) == (None, {"ham": 1, "spam": 0})

    assert b"2 labels" in deployment.call("model", "undo", "--user", "eve", "--since", "1h").stdout
    until(lambda: deployment.inspect()["examples"] == {"ham": 1, "spam": 0})
    assert "eve" not in {*learner.log.replace('"', " ").split()}
    assert deployment.read("dead-letters") == []

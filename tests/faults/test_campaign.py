from tests.faults.campaign import Campaign
from tests.faults.kills import Kills


def test_the_short_campaign_loses_and_doubles_nothing(deployment, client):
    campaign = Campaign(deployment, None, [client], seed=7)
    campaign.suffer("kill_in_snapshot", 3000, "undo")
    campaign.suffer("add_partitions", 3000)
    campaign.suffer("freeze_learner", 3000)
    campaign.suffer("kill_scorer", 3000, "promotion")
    campaign.suffer("kill_in_commit", 3000, "promotion")
    truth, complaints = campaign.verdict()
    assert complaints == []
    assert len(truth.events) >= 15_000 and truth.bad


def test_kills_on_sqlite_lose_and_double_nothing(on_sqlite):
    campaign = Kills(on_sqlite, seed=7)
    for fault in ["kill_in_snapshot", "kill_in_commit"]:
        campaign.suffer(fault, 3000)
    truth, complaints = campaign.verdict()
    assert complaints == []
    assert len(truth.events) >= 6000 and truth.bad


def test_the_checker_sees_a_service_that_was_broken_on_purpose(deployment, monkeypatch):
    monkeypatch.setenv("SABOTAGE", "yes")
    campaign = Campaign(deployment, None, ["librdkafka"], seed=7)
    campaign.traffic.allow(3000)
    campaign.commands.terms[0][0] = "rival"
    monkeypatch.setattr(campaign, "has_read", lambda truth: deployment.read(at_least=3000))
    complaints = "\n".join(campaign.verdict()[1])
    for sign in (
        "predictions lost",
        "predictions doubled",
        "not learned once by main",
        "not learned once by rival",
        "did not serve",
        "accuracy",
        "differ",
    ):
        assert sign in complaints

"""The campaign's kills against the one process that learns on SQLite."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter

from tests.faults.campaign import PATIENCE, RIGGED, WEIGHTS, Campaign
from tests.faults.commands import CHALLENGERS, Commands
from tests.faults.traffic import Traffic
from tests.support.local_deployment import BufferedProducer, LocalDeployment

KILLS = ["kill_learner", "kill_in_commit", "kill_in_snapshot", "kill_in_restore", "stop_learner"]


class Kills(Campaign):
    def __init__(self, deployment, seed):
        self.deployment, self.chance = deployment, random.Random(seed)
        deployment.settings["topics__events"] = [*map(deployment.topic, ["events", "more-events"])]
        deployment.settings["challengers"] = CHALLENGERS
        self.commands = Commands(deployment, PATIENCE)
        self.scorers, self.learners = [], [self.start("all")]
        self.settle()
        self.traffic = Traffic(deployment, seed, [BufferedProducer(deployment)])

    def start(self, role):
        return self.deployment.start("serve", command=RIGGED, spamd__port=0, milter__port=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    weights, folder = [WEIGHTS[kill] for kill in KILLS], tempfile.mkdtemp(prefix="campaign-")
    faults = random.Random(options.seed).choices(KILLS, weights, k=options.faults)
    print(f"Logs are in {folder}")
    with LocalDeployment(folder) as deployment:
        campaign = Kills(deployment, options.seed)
        for number, fault in enumerate(faults, 1):
            print(time.strftime("%X"), number, fault, flush=True)
            campaign.suffer(fault, -(-options.events // len(faults)))
        truth, found = campaign.verdict()
    print(f"{len(truth.events):,} events in {truth.records:,} records; {dict(Counter(faults))}")
    print("\n".join(found) or "Nothing was lost or doubled, and the journal equals the learner.")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()

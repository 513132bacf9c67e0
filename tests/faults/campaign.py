"""Faults against learners, standbys, scorers and the broker, under load."""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from confluent_kafka.admin import NewPartitions

from tests.faults.checker import Truth, complaints
from tests.faults.commands import CHALLENGERS, Commands
from tests.faults.traffic import Traffic
from tests.support.deployment import Deployment, until
from tests.support.servers.broker import VERSION, Broker

RIGGED = [sys.executable, str(Path(__file__).with_name("rigged.py"))]
PATIENCE = 240
WEIGHTS = {
    "kill_learner": 4,
    "kill_in_commit": 6,
    "kill_in_snapshot": 3,
    "kill_in_restore": 2,
    "kill_in_promotion": 3,
    "kill_in_undo": 2,
    "stop_learner": 2,
    "freeze_learner": 2,
    "kill_scorer": 4,
    "freeze_scorer": 1,
    "switch_set_up": 1,
    "add_partitions": 1,
    "restart_broker": 1,
}


class Campaign:
    """Two processes that may learn, and in one of the two set-ups two scorers."""

    def __init__(self, deployment, broker, clients, seed):
        self.deployment, self.broker, self.clients = deployment, broker, clients
        self.chance = random.Random(seed)
        deployment.settings |= {
            "topics__events": [deployment.topic("events"), deployment.topic("more-events")],
            "kafka__session_seconds": 3,
            "kafka__timeout_seconds": 8,
            "challengers": CHALLENGERS,
        }
        self.commands = Commands(deployment, PATIENCE)
        self.scorers = []
        self.learners = [self.start("all"), self.start("all")]
        self.settle()
        self.traffic = Traffic(deployment, seed)

    def start(self, role):
        client = self.chance.choice(self.clients)
        return self.deployment.start("run", "--role", role, command=RIGGED, kafka__client=client)

    def learner(self):
        found = [process for process in self.learners if process.role == "learner"]
        return found[0] if len(found) == 1 else None

    def settle(self):
        """Wait until every process is ready, and return the learner."""
        everyone = self.learners + self.scorers
        ready = {"learner", "standby", "scorer"}
        return until(lambda: {p.role for p in everyone} <= ready and self.learner(), PATIENCE, 0.1)

    def suffer(self, fault, events, command=None):
        """A command, "promotion" or "undo", is given just before the fault."""
        self.settle()
        self.traffic.allow(events)
        with self.giving(command):
            time.sleep(self.chance.uniform(0.05, 0.6))
            getattr(self, fault)()

    @contextmanager
    def giving(self, command):
        with ThreadPoolExecutor() as background:
            given = command and background.submit(getattr(self, command)())
            yield
        if given:
            given.result()

    def promotion(self):
        return lambda: self.commands.promote(lambda: [*self.scorers])

    def undo(self):
        return self.commands.undoing(*self.traffic.retire_vandal())

    def replace(self, process):
        process.process.wait(PATIENCE)
        if process in self.scorers:
            group, role = self.scorers, "scorer"
        else:
            group, role = self.learners, "learner" if self.scorers else "all"
        group.remove(process)
        group.append(self.start(role))
        return group[-1]

    def set_trap(self, process, moment, number):
        trap = self.deployment.folder / f"{process.process.pid}.trap"
        trap.with_suffix(".draft").write_text(f"{moment} {number:d}")
        return trap.with_suffix(".draft").rename(trap)

    def aim(self, process, moment, number):
        trap = self.set_trap(process, moment, number)
        until(lambda: self.traffic.allow(10) or not trap.exists(), PATIENCE, 0.1)

    def kill(self, process, moment):
        self.aim(process, moment, signal.SIGKILL)
        return self.replace(process)

    def kill_learner(self):
        learner = self.settle()
        learner.stop(signal.SIGKILL)
        return self.replace(learner)

    def stop_learner(self):
        learner = self.settle()
        assert learner.stop() == 0
        return self.replace(learner)

    def kill_in_commit(self):
        self.kill(self.settle(), "commit")

    def kill_in_snapshot(self):
        self.kill(self.settle(), "snapshot")

    def kill_in_command(self, command):
        """The learner dies about when it commits what the command asked for."""
        learner = self.settle()
        self.set_trap(learner, command, signal.SIGKILL)
        with self.giving(command):
            self.replace(learner)

    def kill_in_promotion(self):
        self.kill_in_command("promotion")

    def kill_in_undo(self):
        self.kill_in_command("undo")

    def kill_in_restore(self):
        self.kill(self.stop_learner(), "restore")

    def freeze_learner(self):
        frozen = self.settle()
        [standby] = set(self.learners) - {frozen}
        self.aim(frozen, "commit", signal.SIGSTOP)
        standby.becomes("learner", PATIENCE)
        time.sleep(self.chance.uniform(0, 2))
        frozen.process.send_signal(signal.SIGCONT)

    def a_scorer(self):
        if not self.scorers:
            self.switch_set_up()
            self.settle()
        return self.chance.choice(self.scorers)

    def kill_scorer(self):
        self.kill(self.a_scorer(), "commit")

    def freeze_scorer(self):
        frozen = self.a_scorer()
        self.aim(frozen, "commit", signal.SIGSTOP)
        time.sleep(self.chance.uniform(4, 10))
        frozen.process.send_signal(signal.SIGCONT)

    def switch_set_up(self):
        """As in a rolling change, scorers come first and go last."""
        leaving = self.scorers
        self.scorers = [] if leaving else [self.start("scorer"), self.start("scorer")]
        for process in [*self.learners]:
            assert process.stop() == 0
            self.replace(process)
        for process in leaving:
            assert process.stop() == 0

    def add_partitions(self):
        name, admin = self.deployment.topic("events"), self.deployment.admin
        count = len(admin.list_topics(name, timeout=60).topics[name].partitions)
        admin.create_partitions([NewPartitions(name, count + 1)])[name].result()

    def restart_broker(self, away=0):
        self.broker.kill()
        time.sleep(away)
        self.broker.start()

    def lose_broker_for_a_minute(self):
        self.restart_broker(away=60)

    def verdict(self):
        """Let the service finish, stop it, and return the truth and the complaints."""
        self.traffic.finish()
        truth = Truth(self.deployment, self.commands.undone)
        with suppress(AssertionError):  # What is missing is for the checker to say.
            until(lambda: self.has_read(truth), PATIENCE, 0.3)
        learner = self.settle()
        accuracy = learner.metric("stream_nb_accuracy")
        time.sleep(2)  # Followers apply the last entry.
        everyone = [p for p in self.scorers + self.learners if p is not learner] + [learner]
        for process in everyone:
            process.process.terminate()
        assert [process.process.wait(30) for process in everyone] == [0] * len(everyone)
        digests = [process.logged("Stopped")["digest"] for process in everyone]
        models, terms = self.commands.inspect(), self.commands.terms
        return truth, list(complaints(self.deployment, truth, accuracy, digests, models, terms))

    def has_read(self, truth):
        learner = self.settle()
        kinds = ("stream_nb_events_total", "stream_nb_dead_letters_total")
        wanted = truth.records + sum(self.commands.undone.values())
        return sum(learner.metric(name) or 0 for name in kinds) >= wanted


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kafka", default=VERSION, help="the release of Apache Kafka")
    parser.add_argument("--restarts", type=int, default=0, help="further restarts of the broker")
    options = parser.parse_args()
    chance, folder = random.Random(options.seed), Path(tempfile.mkdtemp(prefix="campaign-"))
    faults = chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=options.faults - 1)
    for _ in range(options.restarts):
        faults.insert(chance.randrange(len(faults)), "restart_broker")
    faults.insert(len(faults) // 2, "lose_broker_for_a_minute")
    print(f"Logs are in {folder}")
    broker = Broker(folder, version=options.kafka)
    with broker, Deployment(broker.address, folder) as deployment:
        campaign = Campaign(deployment, broker, ["kafka-python", "librdkafka"], options.seed)
        for number, fault in enumerate(faults, 1):
            is_free = fault not in ("kill_in_promotion", "kill_in_undo")
            command = chance.choice(["promotion", "undo", None, None]) if is_free else None
            print(time.strftime("%X"), number, fault, command or "", flush=True)
            campaign.suffer(fault, -(-options.events // len(faults)), command)
        truth, found = campaign.verdict()
    print(f"{len(truth.events):,} events in {truth.records:,} records; {dict(Counter(faults))}")
    terms, undone = campaign.commands.terms, campaign.commands.undone
    print(f"{len(terms) - 1} promotions; {len(undone)} undos of {sum(undone.values()):,} labels")
    repairs = sum(service.log.count("Ended a transaction") for service in deployment.services)
    print(f"On Apache Kafka {options.kafka}, {repairs} hanging transactions were ended.")
    print("\n".join(found) or "Nothing was lost or doubled, and every replica equals the learner.")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()

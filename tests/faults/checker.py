"""The guarantees, checked from the topics alone. Nothing here is imported from the product."""

from collections import Counter, defaultdict
from itertools import pairwise

import orjson

INPUTS = ["events", "more-events", "labels"]


class Truth:
    """What the input topics call for."""

    def __init__(self, deployment, undone=()):
        """`undone` names the users whose labels were taken back. Each was its event's last."""
        self.events, self.bad, self.records = set(), set(), 0
        own, feedback = {}, defaultdict(list)
        for topic in INPUTS:
            for message in deployment.messages(topic):
                record = orjson.loads(message.value())
                place = message.topic(), message.partition(), message.offset()
                self.records += 1
                if "text" not in record:
                    feedback[record["id"]].append((record.get("user"), record.get("label")))
                elif isinstance(record["text"], str):
                    self.events.add(place)
                    own[record["id"]] = record.get("label")
                else:
                    self.bad.add(place)
        self.labels, self.lessons = {}, 0
        for name, label in own.items():
            said = [(None, label), *feedback.get(name, ())]
            standings = [(None, 0), *_standings(said)]
            if said[-1][0] in undone:
                standings.append(standings[-2])
            self.lessons += sum(new not in ((None, 0), old) for old, new in pairwise(standings))
            if standings[-1][0] is not None:
                self.labels[name] = standings[-1][0]


def _standings(said):
    """The label that stands after each vote, and its votes. A change in either is a lesson."""
    votes = {}
    for user, label in said:
        earlier = {} if user is None else {it: vote for it, vote in votes.items() if it != user}
        votes = {user: label} | earlier
        yield next(iter(Counter(filter(None, votes.values())).most_common(1)), (None, 0))


def _place(record):
    return record["source"]["topic"], record["source"]["partition"], record["source"]["offset"]


def _once_each(what, wanted, found):
    if lost := len(wanted - found.keys()):
        yield f"{lost} {what} lost"
    if doubled := sum(count > 1 for count in found.values()):
        yield f"{doubled} {what} doubled"
    if stray := len(found.keys() - wanted):
        yield f"{stray} {what} that nothing called for"


def _by_the_wrong_model(prediction, moment, terms):
    """The rival goes by the prior, so it is never sure of anything once it has some examples."""
    if prediction["model"] == "rival" and abs(prediction["log_odds"] or 0) > 1:
        return prediction["model_version"] > 100
    return any(prediction["model"] != name for name, start, end in terms if start < moment < end)


def complaints(deployment, truth, accuracy, digests, models, terms):
    """`accuracy` is the published one; `digests` are those that the processes logged at the end.

    `models` has what `model inspect` says of each, and `terms` which served from when to when.
    """
    answered, right, scored, misplaced, served = Counter(), 0, 0, 0, set()
    for message in deployment.messages("predictions"):
        prediction = orjson.loads(message.value())
        answered[_place(prediction)] += 1
        served.add(prediction["model"])
        moment = message.timestamp()[1] / 1000 if len(terms) > 1 else 1
        misplaced += _by_the_wrong_model(prediction, moment, terms)
        label = truth.labels.get(prediction["id"])
        if label is not None and prediction["label"] is not None:
            scored += 1
            right += prediction["label"] == label
    yield from _once_each("predictions", truth.events, answered)
    letters = Counter(map(_place, deployment.read("dead-letters")))
    yield from _once_each("dead letters", truth.bad, letters)
    if misplaced or served != {name for name, _, _ in terms}:
        yield f"{misplaced} predictions are by a model that did not serve; all are by {served}"
    examples = Counter(truth.labels.values())
    for name, model in models.items():
        if (model["examples"], model["model_version"]) != (examples, truth.lessons):
            yield (
                f"labels not learned once by {name}: {model['examples']} in "
                f"{model['model_version']} lessons, not {dict(examples)} in {truth.lessons}"
            )
    if abs(accuracy - right / scored) > 1e-12:
        yield f"accuracy is published as {accuracy}, but the predictions give {right / scored}"
    if {*digests} != {models["main"]["digest"]}:
        yield f"replicas differ: {digests}, and the journal gives {models['main']['digest']}"

"""An imported model in the place of a live one."""

from stream_nb.config.settings import MAIN, Settings
from stream_nb.engine.challengers.joining import new_classes, put_model, start_challenger
from stream_nb.engine.engine import Engine
from stream_nb.engine.factory import build_engine
from stream_nb.errors import UserError
from stream_nb.evaluation.prequential import Prequential
from stream_nb.models.protocol import Model


def continues_stream(settings: Settings, live: Engine, name: str, model: Model) -> bool:
    """Whether the ledger is of use to a model. It is not if they have no class in common."""
    ours = live.predictor.decider.classes
    if ours and model.classes and not ({*ours} & {*model.classes} or live.models.has_challengers):
        return False
    try:
        new_classes(settings, live, name, model)
    except UserError as error:
        raise UserError(f"{error}; to begin anew with it, import with --fresh") from None
    return True


def import_into(settings: Settings, live: Engine, name: str, model: Model) -> Engine:
    """The ledger stays, and so do the measures unless the settings ask for other horizons."""
    models, wanted = live.models, (settings.evaluation.window, settings.evaluation.fading)
    if (models.served.measures.window, models.served.measures.fading) != wanted:
        models.served = models.served.afresh()
        models.served.measures = Prequential(*wanted)
        for executor in models.executors.values():
            executor.evaluation = None
    put_model(settings, live, name, model)
    return live


def engine_around(settings: Settings, name: str, model: Model) -> Engine:
    """A new engine, in which the other models start as they would at first."""
    engine = build_engine(settings, model if name == MAIN else None)
    for challenger in settings.challengers:
        if challenger == name:
            put_model(settings, engine, name, model)
        else:
            start_challenger(settings, engine, challenger)
    return engine
